import { expect, test } from 'vitest';
import { clusterWith, crashing } from '../../support/cluster.ts';
import { auditOf, fileWith } from '../../support/command-line.ts';
import { HALF_AN_HOUR, linesAt, repeated } from '../../support/log-lines.ts';

const auditWith = (settings, files) => auditOf(files, '--config', fileWith(settings));

test('a rule can be given a severity, or turned off without its lines becoming unknown', async () => {
  const files = { objects: clusterWith(crashing()), log: repeated('api error RequestLimitExceeded') };
  const { findings, checks } = await auditWith('rules: { controller-unavailable: info, aws-throttling: off }', files);
  expect(findings).toMatchObject([{ rule: 'controller-unavailable', severity: 'info' }]);
  expect(checks).toContainEqual({
    rule: 'aws-throttling',
    outcome: 'not-applicable',
    reason: expect.stringContaining('turned off'),
  });
});

test('a custom signature finds a line of any level, once for each subject', async () => {
  const log = ['east', 'west'].flatMap((zone) =>
    linesAt(HALF_AN_HOUR, `zonal shift began in ${zone}`, { level: 'INFO' }),
  );
  const settings =
    "signatures: [{ id: zonal-shift, contains: zonal shift, pattern: 'in (?<subject>\\w+)', severity: critical, fix: Call the network team. }]";
  const { findings } = await auditWith(settings, { log });
  expect(findings).toMatchObject(
    ['east', 'west'].map((subject) => ({ rule: 'zonal-shift', subject, severity: 'critical', status: 'firing' })),
  );
  expect(findings[0].remedy[0].text).toBe('Call the network team.');
});

test('a signature can mark an error as noise', async () => {
  expect(
    (
      await auditWith('signatures: [{ id: noise, contains: polishing, ignore: true }]', {
        log: repeated('polishing failed'),
      })
    ).findings,
  ).toEqual([]);
});

test('a pattern that would backtrack for ever finishes', async () => {
  const { findings } = await auditWith("signatures: [{ id: slow, contains: aaa, pattern: '(a+)+$' }]", {
    log: linesAt([1], `${'a'.repeat(5000)}!`, { level: 'INFO' }),
  });
  expect(findings).toEqual([]);
});

test.for([
  ['rules: { iam-denid: off }', 'iam-denid'],
  ['rules: { iam-denied: loud }', 'rules.iam-denied'],
  ['signatures: [{ id: iam-denied, contains: abc }]', 'a built-in rule has this id'],
  ['signatures: [{ id: a, contains: abc }, { id: a, contains: def }]', 'the same id'],
  ['signatures: [{ id: a, contains: \'say "x"\' }]', 'put those in pattern'],
  ["signatures: [{ id: a, contains: abc, pattern: '(a' }]", 'signatures.0.pattern'],
])('%s is refused', async ([settings, message]) => {
  await expect(auditWith(settings, { log: [] })).rejects.toThrow(message);
});
