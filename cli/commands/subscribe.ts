import { type Command, Option } from 'commander';
import type { SubscriptionRequest } from '../../shared/app/delivery/subscription.ts';
import { InputError } from '../../shared/base/errors.ts';
import { sh } from '../../shared/base/shell.ts';
import { SEVERITIES, type Severity } from '../../shared/core/findings/finding.ts';
import { BUILT_IN_RULES } from '../../shared/core/rules/rule-set.ts';
import { loadConfig } from '../../shared/io/config/file.ts';
import {
  auditorAccountOption,
  auditorRegionOption,
  checked,
  configOption,
  once,
  regionName,
  repeated,
} from '../options/values.ts';
import { type Format, formatOption, jsonText, type Terminal, warner } from '../output/terminal.ts';

interface SubscribeOptions {
  email?: string;
  queue?: string;
  lambda?: string;
  https?: string;
  severity?: Severity;
  rule?: string[];
  region?: string;
  auditorAccount?: string;
  auditorRegion?: string;
  config?: string;
  format: Format;
}

const matching = (pattern: RegExp, expected: string) => checked((value) => pattern.exec(value)?.[0], expected);

const EXAMPLES = `
Examples:
  karpwatch subscribe prod --email team@example.com --auditor-account 111122223333 --auditor-region eu-west-1
  karpwatch subscribe prod --queue arn:aws:sqs:eu-west-1:444455556666:alerts --severity critical

It needs only credentials of the account that owns the cluster.`;

export function addSubscribe(program: Command, terminal: Terminal): void {
  program
    .command('subscribe')
    .description("subscribe to a cluster's own topic")
    .argument('<cluster>', "an EKS cluster's name or ARN")
    .option('--email <address>', 'get readable text', once(matching(/^[^\s@]+@[^\s@]+$/, 'an email address')))
    .option(
      '--queue <arn>',
      'get JSON in an SQS queue',
      once(matching(/^arn:[\w-]+:sqs:[\w-]+:\d{12}:[\w-]+$/, 'the ARN of a standard queue')),
    )
    .option(
      '--lambda <arn>',
      'get JSON in a Lambda function',
      once(matching(/^arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w:$-]+$/, 'the ARN of a function')),
    )
    .option(
      '--https <url>',
      'get JSON at an endpoint that confirms SNS subscriptions',
      once(matching(/^https:\/\/\S+$/, 'an https URL')),
    )
    .addOption(
      new Option('--severity <severity>', 'only findings of this severity or higher').choices(SEVERITIES.toReversed()),
    )
    .option('--rule <id>', "only this rule's findings; repeatable", repeated)
    .option('--region <region>', "the cluster's region (default: the AWS profile's)", regionName)
    .addOption(auditorAccountOption())
    .addOption(auditorRegionOption())
    .addOption(configOption())
    .addOption(formatOption())
    .addHelpText('after', EXAMPLES)
    .action(async (reference: string, options: SubscribeOptions) => {
      const request = requestOf(options);
      for (const rule of request.rules?.filter((rule) => !BUILT_IN_RULES.some(({ id }) => id === rule)) ?? [])
        warner(terminal)(`${rule} is not a built-in rule, so only a signature of that id will match`);

      const [{ resolveCluster, stackRegion }, { subscribe }] = await Promise.all([
        import('../../shared/io/aws/caller.ts'),
        import('../../shared/app/delivery/subscription.ts'),
      ]);
      const cluster = await resolveCluster(reference, options.region);
      const home = {
        partition: cluster.partition,
        account: options.auditorAccount ?? cluster.account,
        region: options.auditorRegion ?? (await stackRegion(await loadConfig(options.config))),
      };
      const made = await subscribe(home, cluster, request);
      const next = nextStep(request, made.topic);
      terminal.out(
        options.format === 'json'
          ? jsonText({ schemaVersion: 1, ...made, protocol: request.protocol, next })
          : `Subscribed to ${made.topic}.\n${next}\n`,
      );
    });
}

function requestOf({ email, queue, lambda, https, severity, rule }: SubscribeOptions): SubscriptionRequest {
  const ends = [
    ['email', email],
    ['sqs', queue],
    ['lambda', lambda],
    ['https', https],
  ] as const;
  const [end, another] = ends.flatMap(([protocol, endpoint]) => (endpoint ? { protocol, endpoint } : []));
  if (!end || another) throw new InputError('pass exactly one of --email, --queue, --lambda and --https');
  if (email && (severity || rule))
    throw new InputError('SNS filters only JSON, so --email takes no --severity or --rule');
  return { ...end, severity, rules: rule };
}

/** Until this is done, SNS silently drops every message. */
function nextStep({ protocol, endpoint }: SubscriptionRequest, topic: string): string {
  if (protocol === 'email') return 'Nothing arrives until you follow the link in the email that AWS has just sent.';
  if (protocol === 'https') return 'Nothing arrives until the endpoint confirms the subscription.';
  if (protocol === 'lambda') {
    const [region = '', id = ''] = [endpoint.split(':')[3], topic.split(':').at(-1)?.slice(-100)];
    return `Nothing arrives until the function lets the topic call it:\n  ${sh`aws lambda add-permission --region ${region} --function-name ${endpoint} --statement-id ${id} --action lambda:InvokeFunction --principal sns.amazonaws.com --source-arn ${topic}`}`;
  }
  const statement = {
    Effect: 'Allow',
    Principal: { Service: 'sns.amazonaws.com' },
    Action: 'sqs:SendMessage',
    Resource: endpoint,
    Condition: { ArnEquals: { 'aws:SourceArn': topic } },
  };
  return `Nothing arrives unless the queue's policy has this statement:\n  ${JSON.stringify(statement)}`;
}
