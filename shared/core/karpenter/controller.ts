/** Finds Karpenter's Deployment and pods, under any namespace, release name or registry. */

import { parseTime } from '../../base/time.ts';
import type { Container, Deployment, Pod } from '../model/objects.ts';

export const variable = (container: Container, name: string): Container['env'][number] | undefined =>
  container.env.findLast((entry) => entry.name === name);

const IMAGE = /(?:^|\/)karpenter\/controller(?:$|[:@])/;

/** Every chart since 0.16 sets KARPENTER_SERVICE. The container's name is no guide: it can be changed. */
export function controllerContainer(containers: Container[]): Container | undefined {
  return (
    containers.find((container) => variable(container, 'KARPENTER_SERVICE')) ??
    containers.find(({ image }) => IMAGE.test(image))
  );
}

export function isController({ metadata, spec }: Deployment): boolean {
  const labelled = metadata.labels['app.kubernetes.io/name'] === 'karpenter';
  return labelled || controllerContainer(spec.template.spec.containers) !== undefined;
}

/** Prefers a Deployment with replicas to one scaled to zero, and a definite sign of Karpenter to a label. */
export function findController(deployments: Deployment[]): Deployment | undefined {
  const rank = ({ spec }: Deployment): number =>
    (spec.replicas > 0 ? 2 : 0) + (controllerContainer(spec.template.spec.containers) ? 1 : 0);
  return deployments.filter(isController).sort((a, b) => rank(b) - rank(a))[0];
}

export const selectorOf = ({ spec }: Deployment): string =>
  Object.entries(spec.selector.matchLabels)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');

export function podsOf({ metadata, spec }: Deployment, pods: Pod[]): Pod[] {
  const selector = Object.entries(spec.selector.matchLabels);
  return pods.filter(
    (pod) =>
      pod.metadata.namespace === metadata.namespace &&
      pod.metadata.name.startsWith(metadata.name.slice(0, 57)) &&
      selector.every(([key, value]) => pod.metadata.labels[key] === value),
  );
}

/** The controller's container as the Deployment describes it, or as one pod runs it. */
export interface Replica {
  container: Container;
  imageID?: string;
  ready: boolean;
  startedAt?: number;
}

/** The running replicas, most representative first: ready before unready, then newest. */
export function runningReplicas(pods: Pod[]): Replica[] {
  return pods
    .flatMap(({ metadata, spec, status }): Replica[] => {
      const container = controllerContainer(spec.containers) ?? spec.containers[0];
      const found = status.containerStatuses.find(({ name }) => name === container?.name);
      if (!container || !found?.state.running || metadata.deletionTimestamp) return [];
      const startedAt = parseTime(found.state.running.startedAt);
      return [{ container, imageID: found.imageID, ready: found.ready, startedAt }];
    })
    .sort((a, b) => Number(b.ready) - Number(a.ready) || (b.startedAt ?? 0) - (a.startedAt ?? 0));
}
