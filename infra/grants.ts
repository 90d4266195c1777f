/** The permissions that follow from the settings: which regions, which log groups, which secret. */
import type { Config } from '../shared/config/schema.ts';
import type { SlackTarget } from '../shared/config/slack-settings.ts';
import { slackTargets } from '../shared/delivery/audiences.ts';
import { CONTROL_PLANE_GROUP, USUAL_GROUPS } from '../shared/logs/usual-groups.ts';
import { unique } from '../shared/text.ts';

type Statement = { Effect: 'Allow'; Action: string | string[]; Resource: unknown[] };

/** Joined, not substituted: Serverless would take a `${…}` in generated settings for a variable of its own. */
const arn = (service: string, region: string, resource: string): unknown => ({
  'Fn::Join': [':', ['arn', { Ref: 'AWS::Partition' }, service, region, { Ref: 'AWS::AccountId' }, resource]],
});

const allow = (Action: string | string[], Resource: unknown[]): Statement => ({ Effect: 'Allow', Action, Resource });

const policy = (role: string, PolicyName: string, Statement: Statement[]): unknown => ({
  Type: 'AWS::IAM::Policy',
  Properties: { PolicyName, Roles: [{ Ref: role }], PolicyDocument: { Version: '2012-10-17', Statement } },
});

function readClusters({ logs, clusters }: Config, regions: string[]): Statement[] {
  const groups = [
    ...(logs.group ? [logs.group] : Object.values(USUAL_GROUPS)),
    ...Object.values(clusters).flatMap((cluster) => cluster.logs.group ?? []),
    ...logs.allowedGroups,
    CONTROL_PLANE_GROUP,
  ];
  const patterns = unique(groups.map((group) => group.replaceAll(/\{\w+\}/g, '*')));
  return [
    allow(
      'eks:DescribeCluster',
      regions.map((region) => arn('eks', region, 'cluster/*')),
    ),
    // One statement for all regions keeps a long list of groups within the size limit of a policy.
    allow(
      ['logs:FilterLogEvents', 'logs:DescribeLogStreams'],
      patterns.map((pattern) => arn('logs', '*', `log-group:${pattern}:*`)),
    ),
    // EKS Blueprints generates the end of its group's name, and IAM cannot narrow a listing to some names.
    ...(logs.group ? [] : [allow('logs:DescribeLogGroups', [arn('logs', '*', 'log-group:*')])]),
  ];
}

function readSlackSecrets(targets: SlackTarget[], region: string): Statement[] {
  const parameters = unique(targets.flatMap(({ parameter }) => parameter?.replace(/^\//, '') ?? []));
  const secrets = unique(targets.flatMap(({ secret }) => secret ?? []));
  return [
    allow(
      'ssm:GetParameter',
      parameters.map((name) => arn('ssm', region, `parameter/${name}`)),
    ),
    // Secrets Manager ends an ARN with six random characters.
    allow(
      'secretsmanager:GetSecretValue',
      secrets.map((name) => (name.startsWith('arn:') ? name : arn('secretsmanager', region, `secret:${name}-??????`))),
    ),
  ].filter(({ Resource }) => Resource.length > 0);
}

export const grantsFor = (config: Config, region: string): { Resources: Record<string, unknown> } => ({
  Resources: {
    ReaderPolicy: policy('ReaderRole', 'read-clusters', readClusters(config, unique(config.regions ?? [region]))),
    ...(config.slack && {
      SlackPolicy: policy(
        'DeliverRole',
        'read-slack-secret',
        readSlackSecrets([...slackTargets(config.slack).values()], region),
      ),
    }),
  },
});
