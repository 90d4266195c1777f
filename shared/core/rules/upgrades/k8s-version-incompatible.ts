import { hours } from '../../../base/time.ts';
import { productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, notApplicable, pass } from '../../engine/rule.ts';
import {
  accepts,
  firstAccepting,
  kubernetesRange,
  lineOf,
  minorOf,
  supportedRange,
  within,
} from '../../karpenter/releases.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { installBoth } from '../../remedies/charts.ts';
import { disruptive } from '../../remedies/commands.ts';
import { checkReady } from '../../remedies/controller.ts';

const ID = 'k8s-version-incompatible';
const SUBJECT = 'Kubernetes version';
const MINOR = String.raw`(?<version>\d{1,2}\.\d{1,3})`;

interface Facts {
  kubernetes?: string;
  panics: boolean;
  /** The control plane is on its way there. */
  upgrading?: boolean;
}

/**
 * Karpenter checks the version when it first sees it and then once a day, so a log may contain only one error. It
 * carries on regardless, except in 1.1, which panics at start.
 */
export const k8sVersionIncompatible = defineRule({
  id: ID,
  summary: "The cluster's Kubernetes version is outside the range that the running Karpenter supports.",
  confirm: "Compare kubectl version with Karpenter's compatibility matrix.",
  example: {
    line: 'validating kubernetes version, karpenter is not compatible with kubernetes version (version=1.34)',
  },
  severity: 'warning',
  grace: 0,
  quiet: hours(25),
  fields: ['version', 'panic'],
  signatures: [
    { phrase: 'not compatible with K8s version', pattern: RegExp(`(?<panic>^panic: )?.{0,200}K8s version ${MINOR}`) },
    {
      phrase: 'not compatible with kubernetes version',
      pattern: RegExp(`(?<panic>^panic: )?.{0,200}kubernetes version(?: \\(version=${MINOR})?`),
    },
  ],
  references: ['https://karpenter.sh/docs/upgrading/compatibility/'],
  needs: ['release'],

  check({ release, logMatches, open }, { state: { kubernetesVersion }, kubernetesTarget, today }) {
    // A release from before 0.31 does not check the version, so its documented range applies only to an upgrade.
    const upgrades = kubernetesTarget || today || open.some(({ firing }) => firing);
    const range = (upgrades ? supportedRange : kubernetesRange)(release.version);
    const running = kubernetesVersion ? lineOf(kubernetesVersion) : undefined;
    const versions = [kubernetesTarget, running].filter((version) => version !== undefined);
    if (versions.length === 0) return cannotTell("the cluster's Kubernetes version was not read");
    if (!range)
      return logMatches.length > 0
        ? cannotTell(`the range of ${release.version} is not known`)
        : notApplicable(`no range is known for ${release.version}`);
    const kubernetes = versions.find((version) => !accepts(release.version, version));
    if (!kubernetes) return pass(`${release.version} supports Kubernetes ${range.oldest} to ${range.newest}`);
    const panics = logMatches.some(({ fields }) => fields.panic);
    const upgrading = kubernetes !== running;
    return fail({
      subject: SUBJECT,
      confidence: upgrading || logMatches.length > 0 ? 'confirmed' : 'latent',
      severity: panics ? 'critical' : 'warning',
      evidence: [
        `The cluster ${today ? 'would run' : upgrading ? 'is being upgraded to' : 'runs'} Kubernetes ${kubernetes}; ${release.version} accepts ${range.oldest} to ${range.newest}.`,
      ],
      logMatches,
      links: { explains: panics },
      facts: { kubernetes, panics, upgrading },
    });
  },

  suspect(logMatches) {
    const panics = logMatches.some(({ fields }) => fields.panic);
    return [
      {
        subject: SUBJECT,
        severity: panics ? 'critical' : 'warning',
        logMatches,
        facts: { kubernetes: fieldValues(logMatches, 'version').at(-1), panics },
      },
    ];
  },

  describe({ kubernetes, panics, upgrading }: Facts, context) {
    const version = context.karpenter.release?.version;
    const target = version && kubernetes && firstAccepting(version, kubernetes);
    // 1.0 cannot be skipped, and leaving it has checks of its own.
    const direct = target && (lineOf(target) === lineOf(version) || within(version, '>=1.1.0'));
    return {
      title: `${productName(context)} does not support Kubernetes ${kubernetes ?? 'of this version'}${upgrading ? ', which the cluster is being upgraded to' : ''}`,
      cause: upgrading
        ? 'An upgrade of the control plane has begun, to a version that this release was not built for. EKS cannot stop it.'
        : 'The control plane was upgraded past what this release was built for, or is older than it needs.',
      impact: panics
        ? 'The controller exits at startup, so nodes neither launch nor terminate.'
        : 'Karpenter keeps running, but is untested on this version: it may mishandle newer scheduling features, or find no AMI.',
      remedy: direct
        ? [
            ...installBoth(
              context,
              target,
              `Read the upgrade guide for each minor on the way, then upgrade to ${target}, the nearest release that supports it.`,
            ),
            checkReady(context),
          ]
        : [
            disruptive(
              `Follow the upgrade guide to ${target || 'a release that supports it'}. From before 1.0, you must go through the newest 1.0 patch and its storage migration. karpwatch preflight prints the path.`,
            ),
            checkReady(context),
          ],
      avoid: ['Do not skip 1.0 while objects are stored at v1beta1.'],
    };
  },

  describeBeforeUpgrade({ kubernetes = '' }, { to }) {
    const { oldest = '', newest = '' } = supportedRange(to) ?? {};
    const nearest = firstAccepting(to, kubernetes);
    const advice = nearest
      ? `First follow the upgrade path to Karpenter ${nearest} or later: that is the nearest release that supports Kubernetes ${kubernetes}.`
      : `Wait for a release that supports Kubernetes ${kubernetes}. karpwatch knows of none; a newer karpwatch may.`;
    return {
      title: `Karpenter ${to} does not support Kubernetes ${kubernetes}`,
      cause: `It supports Kubernetes ${oldest} to ${newest}.`,
      remedy: [
        disruptive(
          minorOf(kubernetes) < minorOf(oldest) ? `Upgrade Kubernetes to ${oldest} first, as the path shows.` : advice,
        ),
      ],
      avoid: [],
    };
  },
});
