import { expect, test } from 'vitest';
import { seconds } from '../../shared/base/time.ts';
import { relayName } from '../../shared/io/eks/relay-protocol.ts';
import { DEFAULT_TIME } from '../../shared/io/kubernetes/live.ts';
import { stackOf } from './plain-templates.ts';

const { Relay, Role, SecurityGroup, LogGroup } = stackOf('infra/relay.yml', {
  VpcId: 'vpc-0a1',
  SubnetIds: 'subnet-1',
  CodeBucket: 'bucket',
  CodeKey: 'relay.zip',
});

test('the function has the name that the auditor calls, time for a whole read, and a log that expires', () => {
  expect(Relay.Properties.FunctionName).toBe(relayName('vpc-0a1'));
  expect(seconds(Relay.Properties.Timeout)).toBeGreaterThan(DEFAULT_TIME);
  expect([Relay.Properties.LoggingConfig.LogGroup, LogGroup.Properties.RetentionInDays]).toEqual(['<LogGroup>', 30]);
});

test('nothing may connect to it, and it may connect only to port 443', () => {
  expect(SecurityGroup.Properties.SecurityGroupIngress).toBeUndefined();
  expect(SecurityGroup.Properties.SecurityGroupEgress).toMatchObject([{ FromPort: 443, ToPort: 443 }]);
});

test("its role writes its own log, and keeps Lambda's rights over network interfaces from the code", () => {
  const [logs, interfaces, denial, ...others] = Role.Properties.Policies.flatMap((one) => one.PolicyDocument.Statement);
  expect([logs.Resource, others]).toEqual(['<LogGroup.Arn>', []]);
  for (const action of interfaces.Action) expect(action).toMatch(/^ec2:\w+(?:Interfaces?|Subnets|PrivateIpAddresses)$/);
  expect(denial).toMatchObject({
    Effect: 'Deny',
    Action: 'ec2:*',
    Condition: { ArnLike: { 'lambda:SourceFunctionArn': 'arn:aws:lambda:*:444455556666:function:*' } },
  });
});
