/** The order of an upgrade: Karpenter's mandatory stops, and Kubernetes one minor at a time, as EKS requires. */
import semver from 'semver';
import { accepts, firstAccepting, minorOf, supportedRange, within } from '../karpenter/releases.ts';
import { STOPS } from '../karpenter/upgrades.ts';

/** `kubernetes` is a minor version, such as `1.34`. */
export interface Versions {
  karpenter: string;
  kubernetes?: string;
}

/** One step. It moves one of the two versions. */
export interface Hop {
  moves: keyof Versions;
  from: Versions;
  to: Versions;
  reason: string;
}

const TARGET = 'It is the target.';

/** Whether the hop takes Karpenter from before a release to it or beyond. */
export const crosses = ({ from, to }: Pick<Hop, 'from' | 'to'>, release: string): boolean =>
  within(from.karpenter, `<${release}`) && within(to.karpenter, `>=${release}`);

export function stopsBetween(from: string, to: string): { version: string; reason: string }[] {
  return STOPS.filter(({ gate }) => crosses({ from: { karpenter: from }, to: { karpenter: to } }, gate))
    .map(({ stop, reason }) => ({ version: stop(from), reason }))
    .filter(({ version }) => semver.gt(version, from));
}

/**
 * Karpenter goes first, since a release supports older Kubernetes versions for longer than newer ones. Either version
 * is also raised if the other requires it. The path stops before a Kubernetes that its Karpenter does not support.
 */
export function planPath(start: Versions, target: Partial<Versions>): Hop[] {
  const hops: Hop[] = [];
  const here = (): Versions => hops.at(-1)?.to ?? start;
  const move = (moves: keyof Versions, version: string, reason: string): void => {
    hops.push({ moves, from: here(), to: { ...here(), [moves]: version }, reason });
  };

  function raiseKubernetes(goal: string, reason: string): void {
    const { kubernetes } = here();
    for (let minor = kubernetes ? minorOf(kubernetes) + 1 : minorOf(goal); minor <= minorOf(goal); minor++) {
      const newest = supportedRange(here().karpenter)?.newest;
      if (newest && minor > minorOf(newest)) return;
      move('kubernetes', `1.${minor}`, minor === minorOf(goal) ? reason : 'EKS upgrades one minor version at a time.');
    }
  }

  const last = lastRelease(start, target);
  for (const { version, reason } of last ? [...stopsBetween(start.karpenter, last.version), last] : []) {
    const oldest = supportedRange(version)?.oldest;
    if (oldest && start.kubernetes) raiseKubernetes(oldest, `Karpenter ${version} needs it.`);
    // A new line can start out with a narrower range than the last patch of the line before.
    const { karpenter, kubernetes } = here();
    if (kubernetes && accepts(karpenter, kubernetes) && accepts(version, kubernetes) === false) return hops;
    move('karpenter', version, reason);
  }
  if (target.kubernetes) raiseKubernetes(target.kubernetes, TARGET);
  return hops;
}

/** A release that predates the compatibility matrix counts as too old. One that is newer than the matrix does not. */
const isTooOld = (karpenter: string, kubernetes: string): boolean =>
  accepts(karpenter, kubernetes) === false || within(karpenter, '<0.21.0');

function lastRelease(
  start: Versions,
  { karpenter, kubernetes }: Partial<Versions>,
): { version: string; reason: string } | undefined {
  if (karpenter) return semver.gt(karpenter, start.karpenter) ? { version: karpenter, reason: TARGET } : undefined;
  if (!kubernetes || kubernetes === start.kubernetes || !isTooOld(start.karpenter, kubernetes)) return undefined;
  const version = firstAccepting(start.karpenter, kubernetes);
  return version ? { version, reason: `It is the nearest release that supports Kubernetes ${kubernetes}.` } : undefined;
}
