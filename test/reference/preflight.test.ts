import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { karpwatch } from '../support/command-line.ts';
import { pathOf, preflightJson, rulesOf } from '../support/preflight.ts';
import { violations } from '../support/published-schemas.ts';
import { reference } from './folder.ts';

const sourcesOf = (name) =>
  Object.entries({ '--snapshot': 'cluster', '--logs': 'controller.log' }).flatMap(([flag, file]) => {
    const path = reference('scenarios', name, file);
    return existsSync(path) ? [flag, path] : [];
  });

const preflightOf = (name, flags) => preflightJson(...sourcesOf(name), ...flags.split(' '));

test.for([
  ['healthy-0.37.3', ['0.37.8', '1.0.14', '1.14.1']],
  [
    'healthy-0.27.0',
    ['0.32.10', '0.37.8', 'Kubernetes 1.24', 'Kubernetes 1.25', '1.0.14', 'Kubernetes 1.26', '1.14.1'],
  ],
])('%s reaches 1.14.1 through every stop', async ([name, path]) => {
  expect(pathOf(await preflightOf(name, '--to 1.14.1'))).toEqual(path);
});

test.for([
  ['healthy-0.27.0', '--to 0.32.10', []],
  ['healthy-0.27.0', '--to 0.37.8', ['alpha-objects-left']],
  ['healthy-0.37.3', '--to 0.37.8', []],
  ['healthy-0.37.3', '--to 1.0.14', []],
  ['healthy-0.37.3', '--to 1.14.1', ['crd-stored-version']],
  ['healthy-0.37.3', '--kubernetes 1.30', []],
  ['healthy-1.14.1', '--kubernetes 1.36', []],
  ['healthy-1.14.1', '--kubernetes 1.37', ['k8s-version-incompatible']],
  ['conversion-panic-latent', '--to 1.0.3', ['conversion-panic']],
  ['conversion-panic-latent', '--to 1.0.14', []],
  ['conversion-panic-latent', '--to latest', ['crd-stored-version', 'managed-fields-stale']],
  ['conversion-wrong-namespace', '--to 1.0.14', ['webhook-service-missing']],
  ['nodeclaims-stuck', '--to 1.0.14', []],
  ['nodeclaims-stuck', '--to latest', ['nodeclassref-incomplete', 'crd-stored-version']],
  ['stale-admission', '--to latest', ['webhook-stale-admission']],
  ['stale-admission-argocd', '--to 1.0.14', ['webhook-stale-admission']],
  ['stale-admission-fixed', '--to latest', []],
  ['auto-mode', '--to latest', []],
])('%s %s is blocked by %j', async ([name, flags, rules]) => {
  const { blockers, exitCode } = await preflightOf(name, flags);
  expect({ rules: rulesOf(blockers), exitCode }).toEqual({ rules, exitCode: rules.length > 0 ? 1 : 0 });
});

const VERSIONED = readdirSync(reference('scenarios')).filter((name) => name !== 'nodeclaims-stuck-errors-only');

test.for(VERSIONED)('%s gets sound JSON and whole words, and no rule fails on it', async (name) => {
  const flags = '--to latest --kubernetes 1.36';
  const result = await preflightOf(name, flags);
  expect(violations('preflight', result)).toEqual([]);
  for (const format of ['text', 'markdown']) {
    const { stdout } = await karpwatch('preflight', ...sourcesOf(name), ...flags.split(' '), '--format', format);
    expect(stdout).toContain(result.summary.slice(0, 20));
    expect(stdout).not.toMatch(/undefined|bug in karpwatch/);
  }
});
