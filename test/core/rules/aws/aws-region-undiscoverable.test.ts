import { clusterWith, crashing } from '../../../support/cluster.ts';
import { crashLog } from '../../../support/log-lines.ts';
import { controller } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const noRegion = crashLog(
  'panic: failed to get region from metadata server: EC2MetadataRequestError: send request failed',
);

testRule('aws-region-undiscoverable', {
  finds: { 'the cause of a crash loop': { objects: clusterWith(crashing()), log: noRegion, says: ['AWS_REGION'] } },
  spares: {
    'an install that now sets it': {
      objects: controller('1.14.1', { env: { AWS_REGION: 'eu-west-1' } }),
      log: noRegion,
    },
  },
});
