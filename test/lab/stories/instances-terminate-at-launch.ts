import { seconds } from '../../../shared/base/time.ts';

export const story = {
  release: '1.14.0',
  cause: "EC2 terminates each new instance within seconds, as it does when it may not use the volume's KMS key.",
  rule: 'instance-vanished',
  fault: ({ aws: { ec2 } }) => Object.assign(ec2, { lifetime: seconds(5) }),
  brokenFor: 20,
  fix: ({ aws: { ec2 } }) => Object.assign(ec2, { lifetime: undefined }),
};
