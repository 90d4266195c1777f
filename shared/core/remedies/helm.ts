/** The `helm upgrade` of the controller's release, and the values that make its image follow the chart. */

import { listed } from '../../base/text.ts';
import { type AuditContext, installOf } from '../context/audit-context.ts';
import type { Step } from '../findings/finding.ts';
import type { HelmOwner } from '../karpenter/owner.ts';
import { chartOf, releaseOfDigest, within } from '../karpenter/releases.ts';
import { disruptive, helm } from './commands.ts';

const PUBLIC_REPOSITORY = 'public.ecr.aws/karpenter/controller';

/** Null takes a value out of the release. */
export type Values = Record<string, string | number | boolean | null>;

const assignments = (values: Values): string[] => Object.entries(values).map(([key, value]) => `${key}=${value}`);

export const describeValues = (values: Values): string => listed(assignments(values));

interface Upgrade {
  owner: HelmOwner;
  chart: Parameters<typeof chartOf>[0];
  version: string;
  values: Values;
}

/**
 * The release's values never pass through a file or a pipe, where a failed read would leave the upgrade with none.
 * `--reuse-values` would keep the old chart's defaults too, and with them its image.
 */
export function helmUpgrade(
  context: AuditContext,
  { owner, chart, version, values }: Upgrade,
  text: string,
  onlyIf?: string,
): Step {
  const published = chartOf(chart, version);
  const target = [...(chart === 'karpenter-crd' ? ['--install'] : []), owner.release, ...published.source];
  const flags = [
    '--reset-then-reuse-values',
    // Helm 4 refuses to take back a field that was edited by hand, and Helm 3 refuses this flag.
    ...(owner.serverSide ? ['--force-conflicts'] : []),
    ...assignments(values).flatMap((assignment) => ['--set', assignment]),
  ];
  const conflicts = owner.serverSide ? '' : ' If Helm 4 reports a conflict, add --force-conflicts.';
  return disruptive(
    `${text} This needs Helm ${owner.serverSide ? '4' : '3.14 or later'}.${conflicts}`,
    helm(context)`upgrade ${target} --version ${published.version} -n ${owner.namespace} ${flags}`,
    onlyIf,
  );
}

/** The repository that the image is pulled from, if it is not Karpenter's own. */
export function mirrorOf(context: AuditContext): string | undefined {
  const repository = installOf(context)?.repository;
  return repository && repository !== PUBLIC_REPOSITORY ? repository : undefined;
}

/** What it takes for the chart of `version` to run the image of `version`, from the repository in use. */
export function imageChange(context: AuditContext, version: string): { values: Values; onlyIf?: string } {
  const running = context.karpenter.release?.version;
  const { digest, tagVersion, chartVersion } = installOf(context) ?? {};
  const mirror = mirrorOf(context);
  const image = `${mirror ?? PUBLIC_REPOSITORY}:${within(version, '<0.35.0') ? 'v' : ''}${version}`;
  const onlyIf = mirror && `your registry has ${image}`;
  const hasPublishedDigest = releaseOfDigest(digest ?? '') !== undefined;
  const looksUnpinned = !mirror && hasPublishedDigest && tagVersion === running && chartVersion === running;

  // Before 0.26 the chart has one value for the whole reference.
  const values: Values = within(version, '<0.26.0')
    ? { 'controller.image': image }
    : {
        ...(mirror && { 'controller.image.repository': mirror }),
        'controller.image.tag': null,
        // A copy of the image need not have the digest that the chart pins.
        'controller.image.digest': mirror && !hasPublishedDigest ? '' : null,
      };
  if (!looksUnpinned) return { values, onlyIf };
  // Where the release does not set a value, null takes out the chart's own: here, the digest that pins the image.
  const unpin = assignments(values).join(',');
  return {
    values: {},
    onlyIf:
      version === running ? undefined : `helm get values shows no image tag or digest; if it does, add --set ${unpin}`,
  };
}
