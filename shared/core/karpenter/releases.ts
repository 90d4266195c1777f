import semver from 'semver';
import table from './releases.json' with { type: 'json' };

const byCommit = new Map(table.map(({ commit, version }) => [commit, version]));
const byDigest = new Map(table.flatMap(({ digests, version }) => digests.map((digest) => [digest, version])));

/** Every release that one can upgrade to, oldest first. */
export const RELEASES = table.map(({ version }) => version).filter((version) => !version.includes('-'));

/** The release that logs this commit. Official images add `-dirty`, which means nothing. */
export const releaseOfCommit = (commit: string): string | undefined => byCommit.get(commit.replace(/-dirty$/, ''));

/** The release whose published controller image has the digest in this reference. */
export const releaseOfDigest = (image: string): string | undefined =>
  byDigest.get(/sha256:([0-9a-f]{16})/.exec(image)?.[1] ?? '');

export const knowsDigestOf = (version: string): boolean => [...byDigest.values()].includes(version);

/** The version in a tag or label, without the suffix that a rebuild adds, as in `v1.0.2-fips`. */
export function versionIn(tag: string | undefined): string | undefined {
  const [, version] = /^v?(\d{1,3}\.\d{1,3}\.\d{1,3}(?:-rc\.\d+)?)(?:$|[-+_])/.exec(tag ?? '') ?? [];
  return semver.valid(version) ?? undefined;
}

/** Whether a version is in a semver range. A release candidate counts as its release. */
export const within = (version: string, range: string): boolean => semver.satisfies(version.replace(/-.*/, ''), range);

export const lineOf = (version: string): string => `${semver.major(version)}.${semver.minor(version)}`;

const newestByLine = new Map(RELEASES.map((version) => [version.replace(/\.\d+$/, ''), version]));

/** The newest known patch of a version's own line: the smallest upgrade that has every backported fix. */
export function newestPatch(version: string): string {
  const newest = newestByLine.get(lineOf(version));
  return newest && semver.gt(newest, version) ? newest : version;
}

/** For a patch newer than the table, the newest known patch of its minor version, which stands in for it. */
export function knownPatchBefore(version: string): string | undefined {
  const newest = semver.valid(version) === version ? newestByLine.get(lineOf(version)) : undefined;
  return newest && !semver.prerelease(version) && semver.gt(version, newest) ? newest : undefined;
}

/** Where Helm finds a release's chart. It moved at 0.17, and its versions had a `v` until 0.35. */
export function chartOf(name: 'karpenter' | 'karpenter-crd', version: string): { source: string[]; version: string } {
  if (within(version, '<0.17.0')) return { source: [name, '--repo', 'https://charts.karpenter.sh'], version };
  return {
    source: [`oci://public.ecr.aws/karpenter/${name}`],
    version: within(version, '<0.35.0') ? `v${version}` : version,
  };
}

/** The Kubernetes minors that a release accepts, if the table has the release and the release has the check. */
export function kubernetesRange(version: string): { oldest: string; newest: string } | undefined {
  const [oldest, newest] = table.find((release) => release.version === version)?.kubernetes ?? [];
  return oldest && newest ? { oldest, newest } : undefined;
}

/** Before 0.31 the binary had no check, and only the compatibility matrix says. It starts at 0.21. */
const DOCUMENTED_RANGES = [
  { releases: '0.21 - 0.24', oldest: '1.21', newest: '1.24' },
  { releases: '0.25 - 0.27', oldest: '1.21', newest: '1.25' },
  { releases: '0.28 - 0.30', oldest: '1.23', newest: '1.27' },
];

export const supportedRange = (version: string): { oldest: string; newest: string } | undefined =>
  kubernetesRange(knownPatchBefore(version) ?? version) ??
  DOCUMENTED_RANGES.find(({ releases }) => within(version, releases));

/** The 34 of Kubernetes 1.34 or 1.34.3. */
export const minorOf = (kubernetes: string): number => Number(kubernetes.split('.')[1]);

export function accepts(version: string, kubernetes: string): boolean | undefined {
  const range = supportedRange(version);
  return range && minorOf(kubernetes) >= minorOf(range.oldest) && minorOf(kubernetes) <= minorOf(range.newest);
}

/** The newest patch of the first line, from `version` on, that accepts this Kubernetes. */
export function firstAccepting(version: string, kubernetes: string): string | undefined {
  return [...newestByLine.values()].find((newest) => semver.gte(newest, version) && accepts(newest, kubernetes));
}
