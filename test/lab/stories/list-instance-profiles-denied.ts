export const story = {
  release: '1.14.0',
  cause: "The controller's role may not list instance profiles. Only their clean-up fails: nodes still come and go.",
  rule: 'iam-denied',
  belowCritical: true,
  async fault(lab) {
    lab.aws.permissions.denied.add('iam:ListInstanceProfiles');
    // The clean-up runs at each start, and then only every half hour.
    await lab.restartController();
    await lab.scaleBy(2);
    await lab.untilPodsRun();
    await lab.scaleBy(-3);
    await lab.wait(4);
  },
  brokenFor: 10,
  fix: ({ aws }) => aws.permissions.denied.clear(),
};
