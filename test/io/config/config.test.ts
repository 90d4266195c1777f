import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../../shared/io/config/file.ts';
import { configSchema, logSettingsFor } from '../../../shared/io/config/schema.ts';
import { PROD } from '../../support/audits.ts';
import { fileWith } from '../../support/command-line.ts';

const load = (text) => loadConfig(fileWith(text, 'karpwatch.yml'));

test('a file of comments gives the defaults', async () => {
  expect(logSettingsFor(await load('# nothing yet\n'), PROD)).toEqual({
    maxPages: 20,
    shared: false,
  });
});

test.for(['reference/configuration', 'troubleshoot/logs', 'operate/alerts', 'deploy/organisation', 'operate/history'])(
  'the examples in docs/%s.md are valid',
  async (page) => {
    const examples = [...readFileSync(`docs/${page}.md`, 'utf8').matchAll(/```yaml\n([^`]+)```/g)].map(
      ([, yaml]) => yaml,
    );
    expect(examples).not.toEqual([]);
    expect(await load(examples.join(''))).toMatchObject({ schemaVersion: 1 });
  },
);

test('an ARN beats a name, a name beats the default, and only a default without {cluster} is shared', async () => {
  const config = await load(
    `logs: { group: all }\nclusters:\n  prod: { logs: { group: named, maxPages: 3 } }\n  "${PROD.id}": { logs: { group: exact } }`,
  );
  expect(logSettingsFor(config, PROD)).toEqual({ group: 'exact', maxPages: 3, shared: false });
  expect(logSettingsFor(config, { id: 'x', name: 'constructor' })).toEqual({
    group: 'all',
    maxPages: 20,
    shared: true,
  });
});

test.for([
  ['/aws/eks/prod/pods', '', { group: '/aws/eks/prod/pods', shared: false }],
  ['/karpenter/all', 'logs: { group: common }', { group: '/karpenter/all', shared: true }],
  ['/aws/eks/staging/pods', '', { group: undefined, refusedTag: '/aws/eks/staging/pods' }],
  ['/aws/lambda/payments', 'logs: { group: common }', { group: 'common', refusedTag: '/aws/lambda/payments' }],
  ['my-logs', 'logs: { allowedGroups: [my-logs] }', { group: 'my-logs' }],
  ['my-logs-2', 'logs: { allowedGroups: [my-logs] }', { group: undefined }],
  ['/karpenter/all', 'clusters: { prod: { logs: { group: own } } }', { group: 'own' }],
])('the tag %s with the settings %j gives %j', async ([tag, text, expected]) => {
  const config = await load(`schemaVersion: 1\n${text}`);
  expect(logSettingsFor(config, PROD, { tags: { 'karpwatch:log-group': tag } })).toMatchObject(expected);
});

test.for([
  ['logs: { allowedGroups: ["*"] }', 'logs.allowedGroups.0: expected a log group name'],
  ['regons: [eu-west-1]', 'Unrecognized key: "regons"'],
  ['regions: [Ireland]', 'regions.0: expected a region'],
  ['sweepMinutes: 0', 'sweepMinutes'],
  ['logs: { group: "*" }', 'logs.group: expected a log group name'],
  ['slack: { channel: x }', 'slack: set exactly one of parameter and secret'],
  ['schemaVersion: 2', 'schemaVersion'],
  ['sweepMinutes: 5\nsweepMinutes: 6', 'line 2'],
  ['regions: [a', 'not valid JSON or YAML'],
])('%j is refused with %j', async ([text, message]) => {
  await expect(load(text)).rejects.toThrow(message);
});

test.for(['parameter: https://hooks.slack.com/services/hunter2', 'secret: xoxb-hunter2', 'url: hunter2'])(
  'a secret pasted as %s is refused and not repeated',
  async (setting) => {
    await expect(load(`slack:\n  ${setting}`)).rejects.toThrow(/^(?!.*hunter2).*slack/);
  },
);

test('settings read the same after a deploy has written them into a bundle', async () => {
  const config = await loadConfig(
    fileWith(`
accounts: 012345678901
organization: { id: o-a1b2c3d4e5, units: r-ab12 }
include: { names: prod-*, tags: { pci: true } }
exclude: { accounts: [444455556666] }
vpc: { subnetIds: subnet-0a1b2c3d, securityGroupIds: sg-0a1b2c3d }
target: { karpenter: latest, kubernetes: "1.30" }
signatures: [{ id: own, contains: text }]
slack: { parameter: /bot, routes: [{ channel: "#a" }, { match: { rule: [own, iam-*], severity: info }, mention: here }] }`),
  );
  expect(config).toMatchObject({ accounts: ['012345678901'], include: { tags: { pci: ['true'] } } });
  expect(configSchema.parse(JSON.parse(JSON.stringify(config)))).toEqual(config);
});

test.for([
  [
    'slack: { parameter: /a, routes: [{ mention: "@oncall" }] }',
    'slack.routes.0.mention: expected here, channel, or the id',
  ],
  ['slack: { parameter: /a, routes: [{ match: { severity: [critical, high] } }] }', 'expected one of'],
  ['slack: { parameter: /a, routes: [{ match: { rule: iam-denid } }] }', 'no rule matches iam-denid'],
  ['slack:\n  parameter: /a\n  channel: #karpenter', 'quote a name that starts with #'],
  ['accounts: [prod]', 'expected an account id of 12 digits'],
])('%j is refused', async ([text, message]) => {
  await expect(loadConfig(fileWith(text))).rejects.toThrow(message);
});
