import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { days, iso } from '../../shared/base/time.ts';
import {
  auditJson,
  auditOf,
  fileFlags,
  fileWith,
  folderWith,
  karpwatch,
  kubeconfig,
  listOf,
} from '../support/command-line.ts';
import { dumpedCrds } from '../support/crds.ts';
import { denial, ERRORS, errorLine, infoLine, repeated } from '../support/log-lines.ts';
import { admissionConfigs, ago, controller, foreignWebhooks, NOW, nodePool } from '../support/objects.ts';
import { violations } from '../support/published-schemas.ts';
import { freePort } from '../support/servers/processes.ts';

const fixed = [...controller('1.0.2'), ...dumpedCrds('1.0.2'), ...foreignWebhooks()];
const stale = [...fixed, ...admissionConfigs('0.37.3')];
const log = repeated(ERRORS.rejected(), { version: '1.0.2' });
const nowhere = async () => fileWith(kubeconfig('prod', { server: `https://127.0.0.1:${await freePort()}` }));

test("the JSON follows its published schema, and is judged at the files' newest time", async () => {
  const report = await auditJson(...fileFlags({ objects: stale, log }));
  expect(violations('report', report)).toEqual([]);
  expect(report).toMatchObject({ at: ago(1), cluster: { account: null, region: null }, stderr: '' });
});

test('the text gives the cause, the command, and what could not be checked', async () => {
  const { stdout } = await karpwatch('audit', ...fileFlags({ objects: stale, log }));
  expect(stdout).toMatch(/^CRITICAL {2}Leftover admission webhooks/m);
  expect(stdout).toMatch(/^ +kubectl delete mutating.* --ignore-not-found$/m);
  expect(stdout).toMatch(/Could not check\n {2}- conversion-panic.*: nodepools/);
});

test.for([
  [[], 1],
  [['--fail-on', 'critical'], 0],
  [['--fail-on', 'never'], 0],
])('a warning with %j exits %i', async ([flags, exitCode]) => {
  expect((await auditOf({ log: repeated(ERRORS.noGroup('a')) }, ...flags)).exitCode).toBe(exitCode);
});

test('pending and latent findings fail nothing', async () => {
  const objects = [...controller('1.14.1'), ...dumpedCrds('1.14.1'), ...admissionConfigs('0.37.3')];
  for (const files of [{ objects }, { log: repeated(ERRORS.noConfig(), { from: 1 }) }]) {
    expect(await auditOf(files, '--fail-on', 'info')).toMatchObject({ findings: [{}], exitCode: 0 });
  }
});

const outcomeOf = ({ checks }, rule) => checks.find((check) => check.rule === rule).outcome;
const denied = (from, to) => repeated(denial('ec2:TerminateInstances'), { from, to });
const quiet = (...minutes) => minutes.map((minute) => infoLine(ago(minute)));

describe('a log file proves no more than it covers', () => {
  test.for([
    ['is empty', []],
    ['starts after the time of the audit', quiet(-5, -6)],
    ["is the API server's", [`E1201 09:59:00.000000 1 a.go:1] ${ERRORS.noService()}`]],
  ])('one that %s is unread, with a warning', async ([, log]) => {
    const report = await auditOf({ log });
    expect(report).toMatchObject({ log: null, stderr: expect.stringContaining('are unknown') });
    expect(outcomeOf(report, 'iam-denied')).toBe('unknown');
  });

  test('errors at its end count, however long before the audit it was saved', async () => {
    const report = await auditOf({ log: denied(60, 25) });
    expect([outcomeOf(report, 'iam-denied'), report.log.staleSince]).toEqual(['fail', ago(25)]);
  });

  test('errors that stopped before its end do not count', async () => {
    const report = await auditOf({ log: [...denied(60, 25), ...quiet(1)] });
    expect([report.findings, report.log.staleSince]).toEqual([[], undefined]);
  });

  test('the time between two files does not count as quiet', async () => {
    const report = await auditOf({ log: denied(60, 40) }, '--logs', fileWith(quiet(2, 1).join('\n')));
    expect(outcomeOf(report, 'iam-denied')).toBe('fail');
    expect(report.log.skipped).toMatchObject({ from: ago(40), to: ago(2) });
  });

  test.for([
    ['a routine line, half an hour ahead', [...log, ...quiet(-30)]],
    ['a routine line, two hours ahead', [...log, ...quiet(-120), '', '']],
    ['the same error, a year ahead and first', [errorLine(ERRORS.rejected(), iso(NOW + days(365))), ...log]],
  ])('%s clears nothing', async ([, log]) => {
    expect(await auditJson(...fileFlags({ log }))).toMatchObject({
      findings: [{ rule: 'webhook-stale-admission', status: 'firing' }],
    });
  });

  test('one line ahead does not age a dump, and many routine lines do end an episode', async () => {
    const objects = [...fixed, nodePool('a', { creationTimestamp: ago(0) })];
    expect((await auditJson(...fileFlags({ objects, log: quiet(2, 1, -30) }))).at).toBe(ago(0));
    expect((await auditJson(...fileFlags({ log: [...log, ...quiet(-118, -119, -120)] }))).findings).toEqual([]);
  });

  test('the last line says so', async () => {
    const { stdout } = await karpwatch('audit', ...fileFlags({ log: quiet(40, 39) }), '--at', iso(NOW));
    expect(stdout.replaceAll('\n', ' ')).toMatch(
      /No findings, but the cluster was not read and the log may be incomplete after .* 09:21:00/,
    );
  });

  test('with a store, an empty log resolves nothing, and files that follow one another add up', async () => {
    const store = ['--store', folderWith()];
    const statusAt = async (minute, log) =>
      (await auditOf({ log, at: Date.parse(ago(minute)) }, ...store)).findings.map(({ status }) => status);
    await statusAt(60, denied(90, 60));
    expect(await statusAt(30, [])).toEqual(['firing']);
    expect(await statusAt(15, quiet(29, 15))).toEqual(['firing']);
    expect(await statusAt(0, quiet(15, 0))).toEqual(['resolved']);
  });
});

test("a dump of another namespace does not overrule the log's errors", async () => {
  const web = {
    ...fixed[0],
    metadata: { name: 'web', namespace: 'kube-system' },
    spec: { selector: {}, template: { spec: {} } },
  };
  expect(await auditOf({ objects: [web], log })).toMatchObject({
    findings: [{ rule: 'webhook-stale-admission' }],
    exitCode: 1,
  });
});

test('Auto Mode is named, and is not a fault', async () => {
  const objects = [nodePool('general', { nodeClassRef: { group: 'eks.amazonaws.com' } })];
  expect(await karpwatch('audit', ...fileFlags({ objects }))).toMatchObject({
    stdout: expect.stringContaining('EKS Auto Mode'),
    exitCode: 0,
  });
});

test('a cluster that does not answer is audited from its log', async () => {
  const { findings } = await auditOf({ log }, '--kubeconfig', await nowhere());
  expect(findings).toMatchObject([
    { rule: 'webhook-stale-admission', confidence: 'suspected' },
    { rule: 'cluster-not-onboarded' },
  ]);
});

describe('with a store', () => {
  test('a finding is new once, keeps its id and count, and is resolved once', async () => {
    const store = folderWith();
    const text = async (objects) => (await karpwatch('audit', ...fileFlags({ objects, log }), '--store', store)).stdout;
    expect(await text(stale)).toMatch(/\[new\].*1 finding, 1 new/s);
    expect(await text(stale)).toMatch(/Log, 30 times.*1 finding, none is new/s);
    expect(await text(fixed)).toContain('RESOLVED');
    expect(await text(fixed)).not.toContain('RESOLVED');
    expect(
      readdirSync(join(store, 'history/records'), { recursive: true }).filter((file) => file.endsWith('.json')),
    ).toHaveLength(2);
  });

  test('an older dump reopens nothing, and says why', async () => {
    const store = ['--store', folderWith()];
    await auditOf({ objects: stale, at: NOW - 1000 }, ...store);
    await auditOf({ objects: fixed }, ...store);
    expect(await auditOf({ objects: stale, at: NOW - 1000 }, ...store)).toMatchObject({
      findings: [],
      stderr: expect.stringContaining('later audit'),
    });
  });

  test('--name keeps clusters apart', async () => {
    const store = ['--store', folderWith()];
    await auditOf({ objects: stale }, ...store, '--name', 'a');
    expect((await auditOf({ objects: fixed }, ...store, '--name', 'b')).changes).toEqual([]);
  });
});

test.for([
  ['an unknown flag', () => ['--snapshto', 'x'], "unknown option '--snapshto' (Did you mean --snapshot?)"],
  ['an unknown format', () => ['--format', 'xml'], 'text, json'],
  ['a time with no zone', () => ['--logs', fileWith(''), '--at', '2026-12-01 10:00'], 'a time with its zone'],
  ['two clusters', () => ['--context', 'a', '--snapshot', 'b'], 'cannot be used with'],
  ['an empty context', () => ['--context', ''], 'Expected a value'],
  ['a region with no cluster', () => ['--region', 'eu-west-1'], '--region goes with --cluster'],
  ['a cluster name that is none', () => ['--cluster', 'a b'], 'neither the name nor the ARN'],
  ['no source and no kubeconfig', () => [], 'there is no kubeconfig at /nonexistent'],
  [
    'an unknown context',
    async () => ['--kubeconfig', await nowhere(), '--context', 'dev'],
    'no context dev; it has prod',
  ],
  ['a cluster that does not answer, with no log', async () => ['--kubeconfig', await nowhere()], 'ECONNREFUSED'],
  ['a missing file', () => ['--logs', 'nowhere.log'], 'cannot read nowhere.log: no such file'],
  ['an empty folder', () => ['--snapshot', folderWith()], 'contains no .json or .yaml file'],
  ['a dump that was cut short', () => ['--snapshot', fileWith(listOf(stale).slice(0, 500))], 'not valid JSON or YAML'],
  ["kubectl's table", () => ['--snapshot', fileWith('NAME READY\nkarpenter 2/2')], 'contains no Kubernetes object'],
  ['a dump of nothing', () => ['--snapshot', fileWith(listOf([]))], 'none of the kinds'],
  [
    'a malformed object',
    () => ['--snapshot', fileWith(listOf([{ ...stale[0], spec: 7 }]))],
    'Deployment karpenter: spec',
  ],
  ['a dump given as a log', () => ['--logs', fileWith(listOf(stale))], 'no line that looks like a Karpenter log'],
  [
    "another program's log",
    () => [
      '--logs',
      fileWith('{"level":"error","ts":"2026-12-01T10:00:00Z","caller":"ipamd.go:1","msg":"no address"}'),
    ],
    'no line that looks like a Karpenter log',
  ],
  [
    "kubectl's errors in place of a log",
    () => [
      '--logs',
      fileWith(
        `E1201 10:00:00.000000 7 memcache.go:265] couldn't get current server API group list: Unauthorized
Error from server (Forbidden): pods "karpenter-a" is forbidden: User "b" cannot get resource "pods/log"`,
      ),
    ],
    'no line that looks like a Karpenter log',
  ],
  [
    'a time far ahead, with a store',
    () => ['--logs', fileWith(log.join('\n')), '--store', folderWith(), '--at', iso(Date.now() + days(365))],
    'more than a day ahead',
  ],
  ['a broken gzip', () => ['--logs', fileWith(Buffer.from([0x1f, 0x8b, 8, 0]))], 'unexpected end of file'],
  ['a store that is a file', () => ['--logs', fileWith(log[0]), '--store', fileWith('')], 'not a folder'],
  ['a wrong setting', () => ['--logs', fileWith(''), '--config', fileWith('sweepMinutes: soon')], 'sweepMinutes'],
])('%s gets one line that names the cause', async ([, flags, cause]) => {
  const { stdout, stderr, exitCode } = await karpwatch('audit', ...(await flags()));
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 2 });
  expect(stderr).toMatch(/^karpwatch: .+\n$/);
  expect(stderr).toContain(cause);
});
