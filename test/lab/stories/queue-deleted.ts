export const story = {
  release: '1.14.0',
  cause: 'The interruption queue was deleted while the controller ran.',
  rule: 'interruption-queue-missing',
  fault: ({ aws }) => aws.deleteQueue(),
  fix: ({ aws }) => aws.createQueue(),
};
