export const story = {
  release: '1.14.0',
  cause: "The running instances use up the account's quota of on-demand vCPUs.",
  rule: 'ec2-quota-exceeded',
  fault: ({ aws: { ec2 } }) => Object.assign(ec2, { vcpuQuota: ec2.vcpusInUse() }),
  fix: ({ aws: { ec2 } }) => Object.assign(ec2, { vcpuQuota: 64 }),
};
