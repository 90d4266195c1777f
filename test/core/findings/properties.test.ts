import fc from 'fast-check';
import { expect, test } from 'vitest';
import { minutes } from '../../../shared/base/time.ts';
import { NO_LOG } from '../../../shared/core/model/log.ts';
import { unread } from '../../../shared/core/model/read.ts';
import { ALL_KINDS } from '../../../shared/core/model/state.ts';
import { liveState, logRead, timeline } from '../../support/audits.ts';
import { claim, clusterWith, condition, nodeClass, pendingPod, pool, unreadyPool } from '../../support/cluster.ts';
import { denial, fleetError } from '../../support/log-lines.ts';
import { admissionConfigs, ago, NOW, nodeClaim, nodePool } from '../../support/objects.ts';
import { scaled } from '../../support/scale.ts';

const SEEDED = { seed: 12, numRuns: scaled(60) };

const lines = (text, fields) =>
  [28, 21, 14, 7, 3, 1].map((minute) => ({ text, fields, level: 'ERROR', time: NOW - minutes(minute) }));
const launched = (minute) => condition('Launched', 'True', 'Launched', '', minute);

const lease = (name, minute) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace: 'karpenter' },
  spec: { renewTime: ago(minute) },
});
const UNGROUPED = { kind: 'EC2NodeClass', name: 'default' };

const FAULTS = [
  {
    objects: [
      nodeClass('broken', { failing: [condition('SubnetsReady', 'False', 'SubnetsNotFound')] }),
      unreadyPool('stranded', { nodeClass: 'broken' }),
    ],
    errors: lines('no subnets found', { EC2NodeClass: { name: 'broken' } }),
  },
  {
    objects: [pool('gpu'), pendingPod('train-0')],
    errors: lines(fleetError('InsufficientInstanceCapacity: none'), { NodeClaim: { name: 'gpu-x2m8q' } }),
  },
  {
    objects: [pendingPod('web-0')],
    errors: lines('could not schedule pod: did not tolerate gpu', { Pod: { namespace: 'apps', name: 'web-0' } }),
  },
  { objects: [pool('slow'), claim('slow-b2c4d', [launched(12)]), claim('slow-f6g8h', [launched(11)])], errors: [] },
  { objects: [nodeClaim('general-d8k2m', { deletionTimestamp: ago(90) })], errors: [] },
  {
    objects: [nodeClaim('old-b2c4d', { nodeClassRef: UNGROUPED }), nodePool('old', { nodeClassRef: UNGROUPED })],
    errors: [],
  },
  { objects: [lease('karpenter-leader-election', 20), lease('other', 0)], errors: [] },
  { objects: admissionConfigs('0.37.3'), errors: [] },
  { objects: [], errors: lines(denial('ec2:DeleteLaunchTemplate')) },
];

const someFaults = fc.subarray(FAULTS, { minLength: 1 }).map((faults) => ({
  objects: [
    ...new Map(
      clusterWith(...faults.flatMap(({ objects }) => objects)).map((one) => [`${one.kind}/${one.metadata.name}`, one]),
    ).values(),
  ],
  errors: faults.flatMap(({ errors }) => errors),
}));

const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });

async function firingIn({ objects, errors }, audit = timeline()) {
  const { findings } = await audit(0, await liveState(objects), { errors, logs: logRead(-30, 0) });
  return findings.filter(({ status }) => status === 'firing').sort((a, b) => a.id.localeCompare(b.id));
}

test('healthy objects and unrelated log lines never remove a finding', async () => {
  const healthy = (index) => [
    nodeClass(`class${index}`),
    pool(`pool${index}`, { nodeClass: `class${index}` }),
    claim(`pool${index}-b2c4d`, [launched(0), condition('Registered', 'True', 'Registered', '', 0)]),
  ];
  const noise = (index) => lines(denial('ec2:DescribeCapacityReservations', `arn:aws:ec2:::reservation/${index}`));
  const property = fc.asyncProperty(someFaults, fc.integer({ min: 1, max: 70 }), async (faulty, count) => {
    const more = (make) => Array.from({ length: count }, (_, index) => make(index)).flat();
    const busier = { objects: [...more(healthy), ...faulty.objects], errors: [...faulty.errors, ...more(noise)] };
    const ids = async (cluster) => (await firingIn(cluster)).map(({ id }) => id);
    const before = await ids(faulty);
    expect(before).not.toEqual([]);
    expect(await ids(busier)).toEqual(expect.arrayContaining(before));
  });
  await fc.assert(property, SEEDED);
});

test('taking a source away never resolves a finding', async () => {
  const property = fc.asyncProperty(someFaults, fc.subarray(ALL_KINDS), fc.boolean(), async (faulty, kinds, hasLog) => {
    const audit = timeline();
    const open = (await firingIn(faulty, audit)).map(({ id }) => id);
    const lost = Object.fromEntries(kinds.map((kind) => [kind, unread('failed', 'no answer')]));
    const state = await liveState(faulty.objects, lost);
    for (const minute of [25, 50, 75, 100]) {
      const errors = faulty.errors.map((error) => ({ ...error, time: error.time + minutes(minute) }));
      const { findings } = await audit(
        minute,
        state,
        hasLog ? { errors, logs: logRead(-30, minute) } : { logs: NO_LOG },
      );
      expect(findings.filter(({ id, status }) => open.includes(id) && status === 'resolved')).toEqual([]);
    }
  });
  await fc.assert(property, SEEDED);
});

test('the order of objects and of log lines changes nothing', async () => {
  const reordered = someFaults.chain((faulty) =>
    fc.tuple(fc.constant(faulty), fc.record({ objects: shuffled(faulty.objects), errors: shuffled(faulty.errors) })),
  );
  const verdictsIn = async (cluster) =>
    (await firingIn(cluster)).map(({ id, severity, confidence, causedBy, title, firstSeen, objectCount }) => {
      return { id, severity, confidence, causedBy, title, firstSeen, objectCount };
    });
  const property = fc.asyncProperty(reordered, async ([one, other]) => {
    expect(await verdictsIn(other)).toEqual(await verdictsIn(one));
  });
  await fc.assert(property, SEEDED);
});
