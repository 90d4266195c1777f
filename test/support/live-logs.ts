/** An account's log groups and a cluster's pods, and an auditor of them that keeps its cursor as the store would. */
import { onTestFinished, vi } from 'vitest';
import { iso, minutes } from '../../shared/base/time.ts';
import { cursorSchema } from '../../shared/core/model/log-cursor.ts';
import { read, unread } from '../../shared/core/model/read.ts';
import { unreadState } from '../../shared/core/model/state.ts';
import { openContext } from '../../shared/io/kubernetes/kubeconfig.ts';
import { readEksLog } from '../../shared/io/logs/cloudwatch/eks-log.ts';
import { liveState, PROD } from './audits.ts';
import { fileWith, kubeconfig } from './command-line.ts';
import { ERRORS, errorLine } from './log-lines.ts';
import { controller, NOW } from './objects.ts';
import { awsError, filterLogEvents } from './servers/filter-log-events.ts';
import { containerLog } from './servers/kubelet.ts';
import { serve } from './servers/processes.ts';

export const at = (minute) => NOW + minutes(minute);
export const errorAt = (minute, error = ERRORS.rejected()) => errorLine(error, iso(at(minute)), '1.0.2');

export const LEADER = {
  pod: 'karpenter-7d4b9c6f5-x2m8q',
  namespace: 'karpenter',
  container: 'controller',
  node: 'ip-192-0-2-9.ec2.internal',
  id: 'ab'.repeat(32),
};
export const STANDBY = { ...LEADER, pod: 'karpenter-7d4b9c6f5-k9w4z', node: 'ip-192-0-2-10.ec2.internal' };

const fileOf = ({ pod, namespace, container, id }) => `${pod}_${namespace}_${container}-${id}`;
const fluentBit = (log, { pod, namespace, container, node }) =>
  JSON.stringify({
    log,
    kubernetes: { pod_name: pod, namespace_name: namespace, container_name: container, host: node },
  });
const onFargate =
  (group, prefix) =>
  (line, from, { tag = 'F', minute = 0 } = {}) => ({
    group,
    stream: `${prefix}kube.var.log.containers.${fileOf(from)}.log`,
    message: JSON.stringify({ log: `${iso(at(minute))} stdout ${tag} ${line}` }),
  });

export const SHIPPERS = {
  'Container Insights': (line, from) => ({
    group: '/aws/containerinsights/prod/application',
    stream: `${from.node}-application.var.log.containers.${fileOf(from)}.log`,
    message: fluentBit(line, from),
  }),
  Fluentd: (line, from) => ({ ...SHIPPERS['Container Insights'](line, from), stream: fileOf(from) }),
  OTel: (body, { node, pod, namespace }) => ({
    group: '/aws/otel/containerinsights/prod/application',
    stream: `${node}-application`,
    message: JSON.stringify({
      resource: { attributes: { 'k8s.pod.name': pod, 'k8s.namespace.name': namespace } },
      body,
    }),
  }),
  'the chart': (line, from) => ({
    group: '/aws/eks/fluentbit-cloudwatch/logs',
    stream: `fluentbit-kube.var.log.containers.${fileOf(from)}.log`,
    message: fluentBit(line, from),
  }),
  'the older chart': (line, from) => ({
    group: `/aws/eks/fluentbit-cloudwatch/workload/${from.namespace}`,
    stream: `${from.pod}.${from.container}`,
    message: fluentBit(line, from),
  }),
  'the chart as it comes': (line, from) => ({ ...SHIPPERS['the chart'](line, from), region: 'us-east-1' }),
  "Blueprints' chart": (line, from) => ({
    ...SHIPPERS['the chart'](line, from),
    group: '/aws/eks/prod/aws-fluentbit-logs-20261201',
  }),
  "Blueprints' older chart": (line, from) => ({
    ...SHIPPERS['the older chart'](line, from),
    group: `/aws/eks/prod/aws-fluentbit-logs-20261201/workload/${from.namespace}`,
  }),
  Blueprints: onFargate('/prod/fargate-fluentbit-logs20261201', 'fargate-logs-'),
  "Fargate's ConfigMap": onFargate('my-logs', 'from-fluent-bit-'),
};

function stateOf(replicas) {
  if (!replicas) return unreadState(unread('unauthorized', 'HTTP 401'));
  const [deployment, { metadata, spec, ...rest }] = controller('1.0.2');
  const pods = replicas.map(({ pod, node, id, restartCount = 0, started = -120 }) => {
    const state = { running: { startedAt: iso(at(started)) } };
    const status = {
      containerStatuses: [{ name: 'controller', containerID: `containerd://${id}`, restartCount, state }],
    };
    const own = { ...metadata, name: pod, creationTimestamp: iso(at(started)) };
    return { ...rest, metadata: own, spec: { ...spec, nodeName: node }, status };
  });
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'karpenter-leader-election', namespace: metadata.namespace },
    spec: { holderIdentity: `${replicas[0].pod}_0a1b2c3d` },
  };
  return liveState([deployment, lease, ...pods]);
}

/** Times are minutes, and the first replica leads. With `replicas` null the cluster cannot be read, and without `podLogs` its pods' logs cannot. */
export async function liveLogs({
  shipper = 'Container Insights',
  pageSize,
  examined,
  phrases = ['ERROR', 'panic'],
  ...options
} = {}) {
  const { replicas = [LEADER, STANDBY], logsApiServer, podLogs, ...settings } = options;
  const world = { events: [], replicas, podLogs, refuse: undefined, calls: [], downloaded: [] };

  function cloudWatch(operation, request, region) {
    // The stand-in starts every scan with an empty page, so a later page is not a call of its own here.
    if (!request.nextToken) world.calls.push(operation);
    const refusal = world.refuse?.(request, region);
    if (refusal) return awsError(...[refusal, 'refused'].flat().slice(0, 2));
    const inRegion = world.events.filter((event) => event.region === region);
    if (operation === 'DescribeLogGroups') {
      const names = new Set(
        inRegion.map(({ group }) => group).filter((name) => name.startsWith(request.logGroupNamePrefix)),
      );
      return { body: { logGroups: [...names].map((logGroupName) => ({ logGroupName })) } };
    }
    const events = inRegion.filter(({ group }) => group === request.logGroupName);
    if (events.length === 0) return awsError('ResourceNotFoundException', 'no such group');
    if (operation === 'DescribeLogStreams') {
      const latest = new Map(events.map(({ logStreamName, timestamp }) => [logStreamName, timestamp]));
      return {
        body: {
          logStreams: [...latest].map(([logStreamName, lastEventTimestamp]) => ({ logStreamName, lastEventTimestamp })),
        },
      };
    }
    const reply = filterLogEvents(events, request, { pageSize, examined });
    world.downloaded.push(...(reply.body.events ?? []));
    return reply;
  }

  function kubernetes({ pathname, searchParams: query }) {
    if (pathname.endsWith('/aws-logging') && shipper === "Fargate's ConfigMap")
      return { body: { data: { 'output.conf': '[OUTPUT]\n  log_group_name my-logs\n' } } };
    if (!pathname.endsWith('/log') || !world.podLogs) return { status: 403, body: 'forbidden' };
    const run = query.get('previous') === 'true' ? 'previous' : 'current';
    const lines = pathname.includes(LEADER.pod) ? world.podLogs[run] : [];
    return lines ? { body: containerLog(lines, query).toString() } : { status: 400, body: 'not found' };
  }

  const server = await serve(({ url, headers }, body) => {
    const operation = headers['x-amz-target']?.split('.').at(-1);
    if (!operation) return kubernetes(new URL(url, server.url));
    const [, region] = /([\w-]+)\/logs\/aws4_request/.exec(headers.authorization);
    return cloudWatch(operation, JSON.parse(body), region);
  });
  vi.stubEnv('AWS_ENDPOINT_URL', server.url).stubEnv('AWS_MAX_ATTEMPTS', '1');
  onTestFinished(() => vi.unstubAllEnvs() && server.stop());
  const { kubeConfig } = openContext(undefined, fileWith(kubeconfig('test', { server: server.url })));

  let cursor;
  return Object.assign(world, {
    put: (minute, { group, stream, message, region = PROD.region }) =>
      world.events.push({ group, region, logStreamName: stream, message, timestamp: at(minute) }),

    ship: (minute, line = errorAt(minute), from = {}) =>
      world.put(minute, SHIPPERS[shipper](line, { ...LEADER, ...from })),

    async audit(minute) {
      const records = [];
      Object.assign(world, { calls: [], downloaded: [] });
      const listener = { phrases, routinePhrases: [], add: (record) => records.push(record) > 0 };
      const result = await readEksLog(
        { cluster: PROD, settings: { maxPages: 20, shared: false, ...settings }, logsApiServer },
        { kubeConfig: read(kubeConfig), state: await stateOf(world.replicas), listener, cursor, now: at(minute) },
      );
      cursor = cursorSchema.parse(JSON.parse(JSON.stringify(result.cursor)));
      const lines = records.filter(({ text }) => text);
      const minutesSeen = lines.map(({ time }) => (time - NOW) / minutes(1));
      return { ...result, ...result.coverage.value, records, lines, minutesSeen };
    },
  });
}
