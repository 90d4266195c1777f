/** A busy controller's log: nodes come and go, and one line in fifty is an error. The same seed gives the same log. */
import { commitOf, ERRORS } from '../support/log-lines.ts';

const START = Date.parse('2026-11-02T08:00:00Z');

/** Yields records for ever. */
export function* controllerRecords({ seed = 1, errorShare = 0.02 } = {}) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const below = (limit) => Math.floor(random() * limit);
  const pick = (choices) => choices[below(choices.length)];
  const hex = (length) => Array.from({ length }, () => below(16).toString(16)).join('');
  const pool = () => pick(['default', 'batch', 'gpu', 'ingress']);
  const type = () => `${pick(['m', 'c', 'r'])}${pick(['5', '6i', '6a', '7g'])}.${pick(['large', 'xlarge', '4xlarge'])}`;
  const pod = () => `${pick(['shop', 'etl', 'ci'])}/${pick(['web', 'worker', 'runner'])}-${hex(9)}-${hex(5)}`;
  const node = () => ({ name: `ip-10-0-${below(256)}-${below(256)}.eu-west-1.compute.internal` });
  const several = (make, count) => Array.from({ length: count }, make).join(', ');
  const loop = (controller) => ({
    controller,
    namespace: '',
    name: '',
    reconcileID: [8, 4, 4, 4, 12].map(hex).join('-'),
  });
  const claim = (controller = 'nodeclaim.lifecycle') => {
    const name = `${pool()}-${hex(5)}`;
    return {
      ...loop(controller),
      controllerGroup: 'karpenter.sh',
      controllerKind: 'NodeClaim',
      NodeClaim: { name },
      name,
    };
  };
  const instance = () => ({ ...claim(), 'provider-id': `aws:///eu-west-1${pick(['a', 'b', 'c'])}/i-0${hex(16)}` });
  const resources = () => ({ cpu: `${below(16000)}m`, memory: `${below(64000)}Mi`, pods: `${below(110)}` });

  const routine = [
    () => [
      'INFO',
      'found provisionable pod(s)',
      { ...loop('provisioner'), Pods: several(pod, 1 + below(5)), duration: `${below(900)}.${below(999)}µs` },
    ],
    () => [
      'INFO',
      'computed new nodeclaim(s) to fit pod(s)',
      { ...loop('provisioner'), nodeclaims: 1, pods: 1 + below(9) },
    ],
    () => [
      'INFO',
      'created nodeclaim',
      {
        ...claim('provisioner'),
        NodePool: { name: pool() },
        requests: resources(),
        'instance-types': `${several(type, 5)} and 55 other(s)`,
      },
    ],
    () => [
      'INFO',
      'launched nodeclaim',
      { ...instance(), 'instance-type': type(), 'capacity-type': 'spot', allocatable: resources() },
    ],
    () => ['INFO', 'registered nodeclaim', { ...instance(), Node: node() }],
    () => ['INFO', 'initialized nodeclaim', { ...instance(), Node: node(), allocatable: resources() }],
    () => [
      'INFO',
      'disrupting node(s)',
      {
        ...loop('disruption'),
        reason: 'underutilized',
        decision: 'delete',
        'pod-count': below(30),
        'disrupted-nodes': [{ Node: node(), 'instance-type': type() }],
      },
    ],
    () => [
      'INFO',
      'tainted node',
      {
        ...loop('node.termination'),
        Node: node(),
        'taint.Key': 'karpenter.sh/disrupted',
        'taint.Effect': 'NoSchedule',
      },
    ],
    () => ['INFO', 'deleted node', { ...loop('node.termination'), Node: node() }],
    () => ['INFO', 'deleted nodeclaim', { ...instance(), Node: node() }],
    () => ['DEBUG', 'marking consolidatable', claim('nodeclaim.disruption')],
    () => ['DEBUG', 'discovered subnets', { ...loop('nodeclass'), subnets: [0, 1, 2].map(() => `subnet-0${hex(16)}`) }],
    () => [
      'DEBUG',
      'created launch template',
      { ...claim(), 'launch-template-name': `karpenter.k8s.aws/${below(1e15)}`, id: `lt-0${hex(16)}` },
    ],
    () => [
      'DEBUG',
      `${below(500)} out of 812 instance types were excluded because they would breach limits`,
      { ...loop('provisioner'), NodePool: { name: pool() } },
    ],
  ];
  const errors = [
    () => ['Reconciler error', { ...claim(), error: ERRORS.rejected() }],
    () => ['Reconciler error', { ...claim(), error: ERRORS.noService() }],
    () => [
      'Reconciler error',
      {
        ...claim(),
        error: `Operation cannot be fulfilled on nodeclaims.karpenter.sh "${pool()}-${hex(5)}": the object has been modified; please apply your changes to the latest version and try again`,
      },
    ],
    () => [
      'failed launching nodeclaim',
      {
        ...claim(),
        error: `creating instance, insufficient capacity, with fleet error(s), InsufficientInstanceCapacity: We currently do not have sufficient ${type()} capacity in the Availability Zone you requested (eu-west-1a).`,
      },
    ],
    () => [
      'could not schedule pod',
      {
        ...loop('provisioner'),
        Pod: { name: `web-${hex(5)}`, namespace: 'shop' },
        error: `incompatible with nodepool "${pool()}", daemonset overhead=${JSON.stringify(resources())}, did not tolerate dedicated=batch:NoSchedule`,
      },
    ],
    () => ['failed reticulating offerings', { ...loop('pricing'), error: `unexpected reply ${hex(12)}` }],
  ];

  const commit = commitOf('1.0.2');
  for (let time = START; ; time += below(200)) {
    const [level, message, fields] = random() < errorShare ? ['ERROR', ...pick(errors)()] : pick(routine)();
    yield { level, time: new Date(time).toISOString(), logger: 'controller', message, commit, ...fields };
  }
}

export const ENCODINGS = {
  json: (record) => JSON.stringify(record),
  console: ({ time, level, logger, message, ...fields }) => {
    const pairs = Object.entries(fields).flatMap(([key, value]) =>
      value === undefined ? [] : `"${key}": ${JSON.stringify(value)}`,
    );
    return [time, level, logger, message, `{${pairs.join(', ')}}`].join('\t');
  },
};
