import { minutes } from '../../../base/time.ts';
import { cannotTell, defineRule, fail, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import { lineOf, newestPatch, within } from '../../karpenter/releases.ts';
import { installController } from '../../remedies/charts.ts';
import { checkReady } from '../../remedies/controller.ts';

interface Facts {
  running: string;
  /** What the install claims to be, and what says so. */
  claimed: string;
  by: 'image tag' | 'chart';
}

/** Karpenter reports no mismatch itself. The commit on each of its log lines shows which binary runs. */
export const versionSkew = defineRule({
  id: 'version-skew',
  summary: 'The image tag or the chart names a different release from the running binary.',
  confirm:
    "Compare the Deployment's image tag, its digest and its app.kubernetes.io/version label with the commit in the log.",
  example: { facts: { running: '1.0.0', claimed: '1.0.6', by: 'image tag' as const } },
  severity: 'warning',
  // The Deployment changes before its pods do.
  grace: minutes(10),
  // That finding comes first, and its remedy is the same chart.
  explainedBy: ['webhook-config-missing'],
  references: [upstreamIssue(7377), 'https://github.com/kubernetes-sigs/karpenter/issues/1767'],
  needs: ['install', 'release'],

  check({ install, release: { version: running } }, { karpenter: { versionSource } }) {
    const { tagVersion, chartVersion } = install;
    const [claimed, by] =
      tagVersion && tagVersion !== running ? ([tagVersion, 'image tag'] as const) : ([chartVersion, 'chart'] as const);
    if (!claimed || claimed === running) return pass('the tag, the chart and the binary agree');
    if (install.templateDiffers) return cannotTell('a new image is being rolled out');
    // Running a later patch than the chart's is a common and deliberate choice.
    const deliberate = by === 'chart' && within(running, `~${claimed}`);
    return fail({
      subject: 'versions',
      confidence: 'confirmed',
      severity: deliberate ? 'info' : 'warning',
      since: install.startedAt,
      objects: [refTo('Deployment', { name: install.deployment, namespace: install.namespace })],
      evidence: [
        `According to its ${versionSource?.replace('-', ' ')}, the binary is ${running}. The image tag says ${tagVersion ?? 'nothing'}, and the chart ${chartVersion ?? 'nothing'}.`,
      ],
      links: { scope: [], explains: !deliberate },
      facts: { running, claimed, by },
    });
  },

  describe: ({ running, claimed, by }: Facts, context) => ({
    title: `Karpenter's ${by} says ${claimed}, but ${running} is running`,
    cause:
      by === 'image tag'
        ? 'The image reference has a digest, which overrides its tag. The chart pins one, so setting only controller.image.tag changes nothing.'
        : 'The image is overridden in the values, or the chart comes from a git checkout or tag, which pins an older image.',
    impact:
      "The binary runs with another release's permissions, webhooks and settings, and lacks the fixes that you expect of it.",
    remedy: [
      ...(lineOf(running) === lineOf(claimed)
        ? installController(
            context,
            newestPatch(running),
            `Install the published chart of ${newestPatch(running)}, with the image of that release.`,
          )
        : installController(
            context,
            running,
            `Install the published chart of ${running}, to match the running image. To get ${claimed}, follow the upgrade guide from there.`,
          )),
      checkReady(context),
    ],
    avoid: ['Do not just remove the digest across minor versions: that is an upgrade, without its CRDs or checks.'],
  }),

  describeBeforeUpgrade: ({ running, claimed, by }, { today }) => ({
    title: `${by === 'chart' ? 'An image override' : 'A pinned digest'} would keep ${running} running in place of ${claimed}`,
    cause:
      by === 'chart'
        ? "The values set controller.image, which stays the same when the chart's version changes."
        : 'The image is set separately from the chart, and its digest overrides its tag.',
    remedy: [
      ...installController(
        today,
        running,
        `Install the published chart of ${running}, with the image of that release.`,
      ),
      checkReady(today),
    ],
    avoid: ['Do not change only controller.image.tag. If you must set the image, change its digest too.'],
  }),
});
