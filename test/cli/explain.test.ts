import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';
import { karpwatch } from '../support/command-line.ts';
import { denial, ERRORS, errorLine, linesAt } from '../support/log-lines.ts';
import { ago } from '../support/objects.ts';
import { violations } from '../support/published-schemas.ts';

const explain = async (text) => JSON.parse((await karpwatch('explain', '--format', 'json', '--', text)).stdout);

test('an error gives its rule, what it names, how to confirm it and the fix', async () => {
  const explanation = await explain(denial('iam:PassRole'));
  expect(violations('explanation', explanation)).toEqual([]);
  expect(explanation).toMatchObject({
    schemaVersion: 1,
    verdict: 'known',
    rule: 'iam-denied',
    fields: { action: 'iam:PassRole' },
  });
  expect((await karpwatch('explain', denial('iam:PassRole', 'arn:aws:iam::111122223333:role/node'))).stdout).toMatch(
    /^iam-denied: .*Cause.*Confirm.*Fix.*AllowPassingInstanceRole/s,
  );
});

test.for([
  [
    'Terraform',
    '╷\n│ Error: Internal error occurred: failed calling webhook\n│ "validation.webhook.karpenter.sh": failed to call webhook: the server rejected\n│ our request for an unknown reason\n╵',
    'webhook-stale-admission',
  ],
  ['the words alone', 'the server rejected our request for an unknown reason', 'webhook-stale-admission'],
  [
    "Flux's status",
    'message: >-\n  NodePool/default dry-run failed: request to convert CR to an invalid\n  group/version: karpenter.sh/v1beta1',
    'managed-fields-stale',
  ],
  ['escaped JSON', JSON.stringify(ERRORS.noCertificate()), 'webhook-cert-secret-empty'],
  ['a condition', 'Reason: SubnetsNotFound', 'no-subnets'],
])('an error pasted from %s is known', async ([, text, rule]) => {
  expect((await explain(text)).rule).toBe(rule);
});

test('of several problems it names the cause, and lists the rest', async () => {
  const text = [...linesAt([2], 'could not schedule pod'), ...linesAt([1], 'no subnets found')].join('\n');
  expect(await explain(text)).toMatchObject({ rule: 'no-subnets', others: ['pod-unschedulable'] });
});

test("a line's commit gives the release that fixes it", async () => {
  expect((await explain(errorLine(ERRORS.panic(), ago(0), '0.37.3'))).cause).toContain('fixed in 0.37.4');
});

test.for([
  ['http: TLS handshake error from 192.0.2.1:5: EOF', 'benign'],
  ['the printer is on fire', 'unknown'],
  [[...linesAt([2], 'the object has been modified'), ...linesAt([1], 'the printer is on fire')].join('\n'), 'unknown'],
])('%s is %s', async ([text, verdict]) => {
  expect(await explain(text)).toMatchObject({ verdict, rule: null, fields: {} });
});

test('every rule can be shown by its id', async () => {
  for (const { id } of BUILT_IN_RULES) {
    const { stdout, exitCode } = await karpwatch('explain', id);
    expect({ stdout, exitCode }).toEqual({
      stdout: expect.stringMatching(RegExp(`^${id}: .*Confirm`, 's')),
      exitCode: 0,
    });
    expect(stdout).not.toContain('undefined');
  }
});

test("no mix of the rules' own words makes a rule throw, or leaves a value missing in its advice", async () => {
  const pieces = BUILT_IN_RULES.flatMap(({ signatures, example }) => [
    ...signatures.map(({ phrase }) => phrase),
    example?.line ?? '',
  ]);
  const texts = fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { minLength: 1, maxLength: 3 })
    .map((parts) => `x ${parts.join(' ')}`);
  for (const text of [...pieces.map((piece) => `x ${piece}`), ...fc.sample(texts, { seed: 1, numRuns: 200 })]) {
    expect(await karpwatch('explain', '--', text)).toMatchObject({
      stdout: expect.not.stringContaining('undefined'),
      exitCode: 0,
    });
  }
});

test('nothing to explain is an error', async () => {
  expect(await karpwatch('explain', ' ')).toMatchObject({
    stderr: expect.stringContaining('nothing to explain'),
    exitCode: 2,
  });
});
