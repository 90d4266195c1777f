import releases from '../../../../shared/core/karpenter/releases.json' with { type: 'json' };
import { controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const digest = `sha256:${releases.find(({ version }) => version === '1.5.0').digests[0].padEnd(64, '0')}`;

testRule('version-skew', {
  finds: {
    'a pinned digest under a new tag': {
      objects: controller('1.5.2', { image: `registry.example/c:1.5.2@${digest}` }),
      severity: 'warning',
      says: ['says 1.5.2, but 1.5.0'],
    },
    'a chart of another minor, and no upgrade by accident': {
      objects: controller('1.6.0', { image: 'registry.example/c:1.5.0' }),
      severity: 'warning',
      runs: ['--version 1.5.0'],
    },
    "a later patch than the chart's, as a note": {
      objects: controller('1.5.0', { image: 'registry.example/c:1.5.2' }),
      severity: 'info',
    },
  },
  spares: {
    'a mirror with a digest of its own': {
      objects: controller('1.99.0', { image: `registry.example/c:1.99.0@sha256:${'0'.repeat(64)}` }),
    },
  },
});
