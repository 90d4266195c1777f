export const story = {
  release: '1.14.0',
  cause: "The role's trust policy no longer names the controller's service account, so its credentials run out.",
  rule: 'aws-credentials-failed',
  async fault(lab) {
    lab.aws.permissions.denied.add('sts:AssumeRoleWithWebIdentity');
    await lab.wait(2);
  },
  fix: ({ aws }) => aws.permissions.denied.clear(),
};
