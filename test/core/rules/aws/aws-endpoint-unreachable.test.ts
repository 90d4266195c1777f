import { clusterWith, crashing } from '../../../support/cluster.ts';
import { linesAt, repeated } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

testRule('aws-endpoint-unreachable', {
  finds: {
    'a DNS failure that stops the controller': {
      objects: clusterWith(crashing()),
      log: linesAt([2], 'ec2 api connectivity check failed', {
        error:
          'request send failed, Post "https://sts.eu-west-1.amazonaws.com/": dial tcp: lookup sts.eu-west-1.amazonaws.com: i/o timeout',
      }),
      runs: ['--set dnsPolicy=Default'],
    },
    'IAM alone as a warning': {
      log: repeated('request send failed, Post "https://iam.amazonaws.com/": dial tcp 192.0.2.9:443: i/o timeout'),
      confidence: 'suspected',
      severity: 'warning',
      says: ['isolatedVPC'],
      neverSays: ['spec.instanceProfile'],
    },
    'only a pending finding for a blip': {
      log: repeated('send request failed: Post "https://ec2.eu-west-1.amazonaws.com/": EOF', { from: 2 }),
      confidence: 'suspected',
      status: 'pending',
    },
  },
  spares: {
    'a request cancelled at shutdown': {
      log: repeated('request send failed, Post "https://sqs.eu-west-1.amazonaws.com/": context canceled'),
    },
  },
});
