import { accepts, firstAccepting, kubernetesRange, lineOf, within } from '../../karpenter/releases.ts';
import { minutes } from '../../time.ts';
import { installBoth } from '../remedy/charts.ts';
import { disruptive } from '../remedy/commands.ts';
import { checkReady } from '../remedy/controller.ts';
import { cannotTell, defineRule, fail, notApplicable, pass, productName } from '../rule.ts';
import { fieldValues } from '../sightings.ts';

const SUBJECT = 'Kubernetes version';
const MINOR = String.raw`(?<version>\d{1,2}\.\d{1,3})`;

export const k8sVersionIncompatible = defineRule({
  id: 'k8s-version-incompatible',
  summary: "The cluster's Kubernetes version is outside the range that the running Karpenter supports.",
  confirm: "Compare kubectl version with Karpenter's compatibility matrix.",
  example: {
    line: 'validating kubernetes version, karpenter is not compatible with kubernetes version (version=1.34)',
  },
  severity: 'warning',
  grace: 0,
  quiet: minutes(75),
  signatures: [
    { phrase: 'not compatible with K8s version', pattern: RegExp(`(?<panic>^panic: )?.{0,200}K8s version ${MINOR}`) },
    {
      phrase: 'not compatible with kubernetes version',
      pattern: RegExp(`(?<panic>^panic: )?.{0,200}kubernetes version(?: \\(version=${MINOR})?`),
    },
  ],
  references: ['https://karpenter.sh/docs/upgrading/compatibility/'],
  needs: ['release'],

  check({ release, sightings }, { state: { kubernetesVersion } }) {
    const range = kubernetesRange(release.version);
    if (!kubernetesVersion) return cannotTell("the cluster's Kubernetes version was not read");
    if (!range)
      return sightings.length > 0
        ? cannotTell(`the range of ${release.version} is not known`)
        : notApplicable(`no range is known for ${release.version}`);
    if (accepts(release.version, kubernetesVersion))
      return pass(`${release.version} supports Kubernetes ${range.oldest} to ${range.newest}`);
    const panics = sightings.some(({ fields }) => fields.panic);
    return fail({
      subject: SUBJECT,
      confidence: sightings.length > 0 ? 'confirmed' : 'latent',
      severity: panics ? 'critical' : 'warning',
      evidence: [
        `The cluster runs Kubernetes ${kubernetesVersion}; ${release.version} accepts ${range.oldest} to ${range.newest}.`,
      ],
      sightings,
      links: { explains: panics },
      facts: { kubernetes: lineOf(kubernetesVersion), panics },
    });
  },

  suspect(sightings) {
    const panics = sightings.some(({ fields }) => fields.panic);
    return [
      {
        subject: SUBJECT,
        severity: panics ? 'critical' : 'warning',
        sightings,
        facts: { kubernetes: fieldValues(sightings, 'version').at(-1), panics },
      },
    ];
  },

  describe({ kubernetes, panics }: { kubernetes?: string; panics: boolean }, scene) {
    const version = scene.karpenter.release?.version;
    const target = version && kubernetes && firstAccepting(version, `${kubernetes}.0`);
    // 1.0 cannot be skipped, and leaving it has checks of its own.
    const direct = target && (lineOf(target) === lineOf(version) || within(version, '>=1.1.0'));
    return {
      title: `${productName(scene)} does not support Kubernetes ${kubernetes ?? 'of this version'}`,
      cause: 'The control plane was upgraded past what this release was built for, or is older than it needs.',
      impact: panics
        ? 'The controller exits as it starts, so nodes neither launch nor terminate.'
        : 'Karpenter carries on, untested: it may misjudge newer scheduling features, or find no AMI.',
      remedy: direct
        ? [
            ...installBoth(
              scene,
              target,
              `Read the upgrade guide for each minor on the way, then upgrade to ${target}, the nearest release that supports it.`,
            ),
            checkReady(scene),
          ]
        : [
            disruptive(
              `Move to ${target || 'a release that supports it'}, by the upgrade guide. From before 1.0, the way leads through the newest 1.0 patch and its storage migration.`,
            ),
            checkReady(scene),
          ],
      avoid: ['Do not skip 1.0 while objects are stored at v1beta1.'],
    };
  },
});
