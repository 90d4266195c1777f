export const story = {
  release: '0.27.0',
  cause:
    'The image 0.27.0 runs under the chart of 0.27.1, which no longer has a webhook configuration that it expects.',
  rule: 'webhook-config-missing',
  fault: (lab) => lab.install('0.27.1', { values: { controller: { image: { tag: 'v0.27.0' } } } }),
  fix: (lab) => lab.install('0.27.0'),
};
