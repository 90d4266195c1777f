import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sh } from '../../../shared/base/shell.ts';
import { helm, kubectl } from '../../../shared/core/remedies/commands.ts';

test('any value reaches the program as one word, unchanged', () => {
  const hostile = ["it's", '$(exit 1)', '`exit 1`', 'a; exit 1', 'a\nb', '*', '~', '', '\\', '!1'];
  const words = [...hostile, ...fc.sample(fc.string(), { seed: 1, numRuns: 200 })];
  const printed = execFileSync('sh', ['-c', sh`printf '%s\\0' ${words}`], { encoding: 'utf8' });
  expect(printed.split('\0').slice(0, -1)).toEqual(words);
});

test('a command names its cluster, so it cannot land on whichever is current', () => {
  const context = { origin: { type: 'kubeconfig', context: 'prod east' } };
  expect([kubectl(context)`get pods`, helm(context)`list`]).toEqual([
    "kubectl get pods --context 'prod east'",
    "helm list --kube-context 'prod east'",
  ]);
});
