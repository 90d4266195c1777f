export const story = {
  release: '1.14.0',
  cause: "The controller's role may no longer pass the node role to EC2, so no instance launches.",
  rule: 'iam-denied',
  fault: ({ aws }) => aws.permissions.denied.add('iam:PassRole'),
  fix: ({ aws }) => aws.permissions.denied.clear(),
  // Karpenter keeps the result of a failed validation for up to half an hour.
  fixedFor: 40,
};
