import { clusterWith, condition, controllerPod, crashing, pool } from '../../support/cluster.ts';
import { crashLog, HALF_AN_HOUR, linesAt, repeated } from '../../support/log-lines.ts';
import { ago, controller } from '../../support/objects.ts';
import { testRule } from '../../support/rule-tester.ts';

const lost = (minutes) =>
  linesAt(minutes, 'failed to renew lease karpenter/karpenter-leader-election: context deadline exceeded', {
    level: 'INFO',
  });

testRule('leader-election-lost', {
  finds: {
    'a second loss': { log: lost([20, 3]), confidence: 'suspected' },
    'nothing to fire in one failover': { log: lost([3, 3]), confidence: 'suspected', status: 'pending' },
  },
  spares: {
    'controllers that were told to stop': {
      log: linesAt([20, 3], 'error received after stop sequence was engaged', { error: 'leader election lost' }),
    },
    'slow renewals that still succeed': {
      log: repeated('error retrieving resource lock karpenter/karpenter-leader-election: context deadline exceeded'),
    },
  },
});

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

const lease = (name, minutes) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace: 'karpenter' },
  spec: { renewTime: ago(minutes) },
});
const [deployment] = controller('1.14.1');

testRule('controller-unavailable', {
  finds: {
    'a crash loop': { objects: clusterWith(crashing()), severity: 'critical', runs: ['--previous'] },
    'out of memory, whatever else the log holds': {
      objects: clusterWith(crashing('OOMKilled')),
      says: ['limits.memory'],
    },
    'a pod with no node': {
      objects: clusterWith(
        controllerPod(undefined, [
          condition('Ready', 'False'),
          condition('PodScheduled', 'False', 'Unschedulable', '0/2 nodes'),
        ]),
      ),
      says: ['0/2 nodes'],
    },
    'a lease that nobody renews': {
      objects: clusterWith(lease('karpenter-leader-election', 20), lease('other', 0)),
      says: ['has no leader'],
    },
    'a Deployment scaled to zero, as a warning': {
      objects: clusterWith({ ...deployment, spec: { ...deployment.spec, replicas: 0 } }),
      severity: 'warning',
    },
    'a parked cluster, as a note': {
      objects: [{ ...deployment, spec: { ...deployment.spec, replicas: 0 } }, pool()],
      severity: 'info',
    },
    'nothing to fire in a pod that is starting': {
      objects: clusterWith(
        controllerPod({ state: { waiting: { reason: 'ContainerCreating' } } }, [
          condition('Ready', 'False', '', '', 1),
        ]),
      ),
      status: 'pending',
    },
  },
  spares: {
    'old restarts': {
      objects: clusterWith(
        controllerPod({
          ready: true,
          restartCount: 9,
          state: { running: {} },
          lastState: { terminated: { reason: 'OOMKilled', finishedAt: ago(600) } },
        }),
      ),
    },
    'a dump that is simply older than the audit': { objects: clusterWith(lease('karpenter-leader-election', 20)) },
  },
});

const novel = (from) =>
  HALF_AN_HOUR.slice(-from).flatMap((minute) =>
    linesAt([minute], 'Reconciler error', {
      error: `polishing widget "w ${minute}", general-x${minute}abc refused with code ${minute}`,
    }),
  );

testRule('unknown-error', {
  finds: {
    'one finding for one shape of message': {
      log: novel(30),
      confidence: 'suspected',
      severity: 'info',
      says: ['polishing widget … refused with code …', '"count":30'],
    },
    'nothing to fire in five minutes of it': { log: novel(5), confidence: 'suspected', status: 'pending' },
  },
  spares: {
    'known noise': {
      log: repeated('Operation cannot be fulfilled on nodeclaims.karpenter.sh "a": the object has been modified'),
    },
  },
});
