import { expect, test } from 'vitest';
import { fileFlags, fileWith, karpwatch } from '../support/command-line.ts';
import { dumpedCrds } from '../support/crds.ts';
import { errorLine } from '../support/log-lines.ts';
import { admissionConfigs, ago, controller, foreignWebhooks } from '../support/objects.ts';
import { dumpFlags, pathOf, preflightJson, soundCluster, workload } from '../support/preflight.ts';
import { violations } from '../support/published-schemas.ts';

const run = (objects, ...flags) => karpwatch('preflight', ...dumpFlags(objects), ...flags);
const DO_NOT_EVICT = { annotations: { 'karpenter.sh/do-not-evict': 'true' } };

test('the JSON follows its published schema, and gives each step its own IAM actions', async () => {
  const result = await preflightJson(...dumpFlags(soundCluster('0.37.3')), '--to', 'latest', '--kubernetes', '1.30');
  expect(violations('preflight', result)).toEqual([]);
  expect(pathOf(result)).toEqual(['0.37.8', '1.0.14', '1.14.1', 'Kubernetes 1.30']);
  expect(result).toMatchObject({
    schemaVersion: 1,
    verdict: 'blocked',
    blockers: [{ rule: 'crd-stored-version' }],
    exitCode: 1,
  });
  expect(
    result.steps.map(({ iamActions }) => iamActions.filter(({ onlyIf }) => !onlyIf).map(({ action }) => action)),
  ).toEqual([[], [], ['iam:ListInstanceProfiles', 'ec2:DescribeInstanceStatus'], []]);
  expect(result.steps.map(({ replacesNodes }) => replacesNodes)).toEqual([false, false, true, false]);
});

test('the text gives the path, the blocker with its objects and command, the first step, and how far is clear', async () => {
  const { stdout, exitCode } = await run([...soundCluster('0.37.3'), workload('job', DO_NOT_EVICT)], '--to', '1.0');
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/1\. Karpenter 0\.37\.8 +no blocker\n +2\. Karpenter 1\.0\.14 +1 blocker\n/);
  expect(stdout).toMatch(/BLOCKER .*do-not-evict-dropped\)\n +Objects +Pod apps\/job\n/);
  expect(stdout).toContain('kubectl annotate pods -n apps job karpenter.sh/do-not-disrupt=true --overwrite\n');
  expect(stdout).toMatch(/To take step 1\n.*--version 0\.37\.8/s);
  expect(stdout).toContain('Nothing was found to block the path as far as Karpenter 0.37.8');
});

test('the CRDs go before the controller, except to a release whose converter they would call too soon', async () => {
  async function chartsFor(from, to) {
    const { next } = await preflightJson(...dumpFlags(soundCluster(from)), '--to', to);
    return next.flatMap(({ command }) => /karpenter\/(karpenter\S*) --version/.exec(command)?.[1] ?? []);
  }
  expect(await chartsFor('1.5.0', '1.6.8')).toEqual(['karpenter-crd', 'karpenter']);
  expect(await chartsFor('0.37.0', '0.37.8')).toEqual(['karpenter', 'karpenter-crd']);
});

test('Helm is given every CRD that the running release can have, before it installs their chart', async () => {
  const adoptedOn = async (version) => {
    const objects = [...soundCluster(version), ...dumpedCrds('1.14.1')];
    return JSON.stringify((await preflightJson(...dumpFlags(objects), '--to', '1.13')).next);
  };
  expect(await adoptedOn('1.7.0')).toMatch(/label crd nodeoverlays\.karpenter\.sh.*helm upgrade --install/);
  expect(await adoptedOn('1.6.0')).not.toContain('nodeoverlays');
});

test('the way to take step 1 is withheld while something blocks it', async () => {
  const { stdout } = await run([...soundCluster('1.0.2'), ...admissionConfigs('0.37.3')], '--to', '1.0.14');
  expect(stdout).not.toContain('To take step 1');
  expect(stdout).toMatch(/Already wrong.*\n.*webhook-stale-admission/);
});

test("in Markdown, a cluster's names stay text and its commands stay fenced", async () => {
  const name = '<img src=x> @team [a](https://example.com) ```';
  const objects = [...soundCluster('0.37.8'), workload(name, DO_NOT_EVICT)];
  const { stdout } = await run(objects, '--to', '1.0.14', '--name', name, '--format', 'markdown');
  expect(stdout).toContain('| 1 | Karpenter 1.0.14 | 1 blocker |');
  const prose = stdout.replace(/^ *(`{3,})sh\n.*\n *\1$/gm, '');
  expect(prose).toContain('img src=x');
  expect(prose).not.toMatch(/(?<!\\)<img|@team|https:\/\/example|```/);
});

test('--allow lets a blocker through as a warning', async () => {
  const flags = [...dumpFlags(soundCluster('1.8.0')), '--to', '1.8.4'];
  expect(await preflightJson(...flags, '--allow', 'release-known-bad')).toMatchObject({
    warnings: [{ rule: 'release-known-bad' }],
    exitCode: 0,
  });
});

test('what was not read is reported, and fails the run only under --strict', async () => {
  const flags = [...fileFlags({ log: [errorLine('anything', ago(1), '1.0.2')] }), '--to', 'latest'];
  expect(await karpwatch('preflight', ...flags)).toMatchObject({
    stdout: expect.stringMatching(/Could not check\n.*crd-stored-version.*No blocker found .* but \d+ checks/s),
    exitCode: 0,
  });
  expect(await preflightJson(...flags, '--strict')).toMatchObject({ verdict: 'unknown', exitCode: 1 });
});

test.for([
  ['1.5.0', '1.5.99', '1.5.8'],
  ['1.14.98', 'v1.14.99', '1.14.1'],
])('from %s, the unknown patch %s is judged as its line, and the summary says so', async ([from, to, known]) => {
  const result = await preflightJson(...dumpFlags(soundCluster(from)), '--to', to, '--strict');
  expect(result).toMatchObject({
    verdict: 'ready',
    exitCode: 0,
    summary: expect.stringContaining(`checked it as ${known}`),
  });
  expect(JSON.stringify(result.next)).toContain(`--version ${to.replace('v', '')} `);
});

test("an unknown patch is blocked by its line's Kubernetes range", async () => {
  const { blockers } = await preflightJson(
    ...dumpFlags(soundCluster('1.5.0')),
    '--to',
    '1.5.99',
    '--kubernetes',
    '1.36',
  );
  expect(blockers).toMatchObject([{ rule: 'k8s-version-incompatible' }]);
});

test('a snapshot carries all that preflight needs', async () => {
  const objects = [...soundCluster('0.37.8'), workload('job', DO_NOT_EVICT)];
  const { stdout } = await karpwatch('snapshot', ...fileFlags({ objects, kubernetes: 'v1.29.4' }));
  const { blockers, unchecked } = await preflightJson('--snapshot', fileWith(stdout), '--to', '1.0.14');
  expect(blockers).toMatchObject([{ rule: 'do-not-evict-dropped' }]);
  expect(unchecked.filter(({ mayBlock }) => mayBlock)).toEqual([]);
});

test.for([
  ['is there already', soundCluster('1.14.1'), 'The cluster already runs Karpenter 1.14.1.'],
  ['runs a patch newer than the table', soundCluster('1.14.99'), 'The cluster already runs Karpenter 1.14.99.'],
  [
    'has no Karpenter',
    [
      ...foreignWebhooks(),
      {
        ...controller('1.0.0')[0],
        metadata: { name: 'web', namespace: 'kube-system' },
        spec: { selector: {}, template: { spec: {} } },
      },
      { ...dumpedCrds('1.0.2')[0], metadata: { name: 'widgets.example.com' } },
    ],
    'Karpenter is not installed, so there is nothing to check.',
  ],
])('a cluster that %s gets a plain answer', async ([, objects, answer]) => {
  const { stdout, exitCode } = await run(objects, '--to', 'latest');
  expect({ last: stdout.trim().split('\n').at(-1), exitCode }).toEqual({ last: answer, exitCode: 0 });
});

test.for([
  ['1.5.0', '', /name a target with --to, --kubernetes or both/],
  ['1.5.0', '--to 1.99.0', /Expected a Karpenter release from 0\.16\.0 to /],
  ['1.5.0', '--kubernetes 1.3', /Expected a Kubernetes version such as 1\.34/],
  ['1.5.0', '--to 1.4.0', /runs Karpenter 1\.5\.0, so 1\.4\.0 is a downgrade/],
  ['1.5.0', '--kubernetes 1.28', /runs Kubernetes 1\.29, so 1\.28 is a downgrade/],
  ['1.5.0', '--to latest --allow typo', /no check called typo/],
  ['1.99.0', '--to latest', /newer than any release that this karpwatch knows/],
])('on %s, "%s" gets one line that names the cause', async ([version, flags, message]) => {
  const { stdout, stderr, exitCode } = await run(soundCluster(version), ...flags.split(' ').filter(Boolean));
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 2 });
  expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(message)]);
});
