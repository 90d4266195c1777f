import { clusterWith, crashing } from '../../../support/cluster.ts';
import { crashLog, linesAt } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const panic = crashLog(
  'panic: runtime error: index out of range [1]\n\ngoroutine 7 [running]:\nsigs.k8s.io/karpenter/pkg/scheduling.(*Topology).Record(0xc000)\n\tpkg/scheduling/topology.go:12 +0x1',
);

testRule('controller-panic', {
  finds: {
    'the text and the first frame, as the cause of a crash loop': {
      objects: clusterWith(crashing()),
      log: panic,
      severity: 'critical',
      says: ['index out of range', 'scheduling.(*Topology).Record'],
    },
    'a recovered panic, with no restart': {
      objects: clusterWith(),
      log: linesAt([3], 'Observed a panic'),
      confidence: 'suspected',
      severity: 'warning',
    },
  },
  spares: {
    'a panic whose text another rule knows': { log: crashLog('panic: operation error ec2imds: GetRegion, canceled') },
  },
});
