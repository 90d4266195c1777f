import { describe, expect, test } from 'vitest';
import { clusterWith, condition, nodeClass } from '../../support/cluster.ts';
import { auditOf, commandsOf } from '../../support/command-line.ts';
import { hazardsIn, statementsIn } from '../../support/hazards.ts';
import { denial, repeated } from '../../support/log-lines.ts';
import { controller } from '../../support/objects.ts';

const SETTINGS = { CLUSTER_NAME: 'prod', AWS_REGION: 'us-west-2' };

async function findingFor({ error, version = '1.14.1', env = SETTINGS, objects = [] }) {
  const { findings } = await auditOf({
    objects: clusterWith(...controller(version, { env }), ...objects),
    log: error && repeated(error),
  });
  const finding = findings.find(({ rule }) => rule === 'iam-denied');
  expect(hazardsIn(finding.remedy)).toEqual([]);
  return finding;
}

const granted = (finding) =>
  commandsOf(finding)
    .filter((command) => command.includes('put-role-policy'))
    .flatMap(statementsIn);

describe('a denied action', () => {
  test("is allowed only on the cluster's own instances, and the stopgap is removed afterwards", async () => {
    const finding = await findingFor({ error: denial('ec2:TerminateInstances') });
    expect(granted(finding)).toEqual([
      {
        Effect: 'Allow',
        Action: 'ec2:TerminateInstances',
        Resource: ['arn:aws:ec2:us-west-2:*:instance/*', 'arn:aws:ec2:us-west-2:*:launch-template/*'],
        Condition: {
          StringEquals: { 'aws:ResourceTag/kubernetes.io/cluster/prod': 'owned' },
          StringLike: { 'aws:ResourceTag/karpenter.sh/nodepool': '*' },
        },
      },
    ]);
    expect(finding.remedy.at(-2)).toMatchObject({
      command: expect.stringContaining('delete-role-policy --role-name karpenter-prod'),
      onlyIf: "the role's own policy now allows ec2:TerminateInstances",
    });
  });

  test.for([
    ['0.37.3', ['karpenter.sh/nodeclaim', 'Name']],
    ['1.0.2', ['eks:eks-cluster-name', 'karpenter.sh/nodeclaim', 'Name']],
  ])('on %s, tagging is limited to the keys of that release', async ([version, keys]) => {
    const [atLaunch, afterwards] = granted(await findingFor({ error: denial('ec2:CreateTags'), version }));
    expect(atLaunch.Condition.StringEquals['ec2:CreateAction']).toContain('CreateFleet');
    expect(afterwards.Condition['ForAllValues:StringEquals']).toEqual({ 'aws:TagKeys': keys });
  });

  test('may pass just the role that was named, and just to EC2', async () => {
    const role = 'arn:aws:iam::111122223333:role/nodes/prod';
    expect(granted(await findingFor({ error: denial('iam:PassRole', role), version: '1.0.2' }))).toMatchObject([
      { Resource: [role], Condition: { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com'] } } },
    ]);
  });

  test.for([
    ["the cluster's name is unknown", { error: denial('ec2:TerminateInstances'), env: {} }, 'AllowScopedDeletion'],
    [
      'that name has a wildcard',
      { error: denial('ec2:CreateTags'), env: { CLUSTER_NAME: '*' } },
      'with every condition',
    ],
    [
      'the role to pass has a wildcard',
      { error: denial('iam:PassRole', 'arn:aws:iam::111122223333:role/*') },
      'AllowPassingInstanceRole',
    ],
    ['the release does not allow the action', { error: denial('iam:AttachRolePolicy') }, 'does not allow'],
    [
      'only a later release allows it',
      { error: denial('iam:ListInstanceProfiles'), version: '1.5.0' },
      'does not allow',
    ],
    [
      'the release does not allow the resource',
      { error: denial('ssm:GetParameter', 'arn:aws:ssm:us-west-2:111122223333:parameter/mine') },
      'on that resource only',
    ],
    [
      'the release is older than the known policies',
      { error: denial('ec2:TerminateInstances'), version: '0.27.0' },
      '/v0.27.0/',
    ],
  ])('gets no command where %s', async ([, example, advice]) => {
    const finding = await findingFor(example);
    expect(granted(finding)).toEqual([]);
    expect(JSON.stringify(finding.remedy)).toContain(advice);
  });

  test('that Karpenter tries only once is followed by a restart, and a look at the log since then', async () => {
    const finding = await findingFor({ error: denial('ec2:DescribeInstanceStatus', '') });
    expect(commandsOf(finding).join('\n')).toMatch(/put-role-policy.*rollout restart.*--since=15m/s);
  });
});

describe('a failed dry run', () => {
  function dryRunOf(call, version) {
    const message = `Controller isn't authorized to call ec2:${call}`;
    const failing = [condition('ValidationSucceeded', 'False', `${call}AuthCheckFailed`, message)];
    return findingFor({ version, objects: [nodeClass('default', { failing })] });
  }

  test('of RunInstances suspects a service control policy first, and grants nothing', async () => {
    const finding = await dryRunOf('RunInstances', '1.14.1');
    expect(finding.cause).toMatch(/most likely cause is a service control policy.*the role's own policy/);
    expect(granted(finding)).toEqual([]);
    expect(commandsOf(finding).join('\n')).toMatch(/disableDryRun=true.*disableDryRun=false.*rollout restart/s);
    expect(JSON.stringify(finding.remedy)).toContain('caches a failed result for 30 minutes');
  });

  test('before 1.6.2 cannot be turned off', async () => {
    const remedy = JSON.stringify((await dryRunOf('RunInstances', '1.6.1')).remedy);
    expect(remedy).not.toContain('disableDryRun');
    expect(remedy).toContain('caches a failed result for 10 minutes');
  });

  test('of CreateFleet is not turned off, as real launches make that call', async () => {
    const finding = await dryRunOf('CreateFleet', '1.14.1');
    expect(finding.cause).toContain("most likely cause is the role's own policy");
    expect(JSON.stringify(finding.remedy)).not.toContain('disableDryRun');
  });
});
