import { unique } from '../../../base/collections.ts';
import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import { newestPatch } from '../../karpenter/releases.ts';
import { CONVERTED_CRDS } from '../../karpenter/webhooks.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { NAME } from '../../matching/record-fields.ts';
import { conversionClient, nameOf } from '../../model/objects.ts';
import { installBoth } from '../../remedies/charts.ts';
import { disruptive, kubectl, safe } from '../../remedies/commands.ts';

/**
 * With webhooks on, Knative's reconciler logs an error for each CRD that has no conversion webhook, at least every
 * 1,000 seconds, until the CRD has one or webhooks are off. 1.5 and 1.14 have no webhooks.
 */
export const conversionMisconfigured = defineRule({
  id: 'conversion-misconfigured',
  summary: 'The CRDs and the controller disagree on whether there is a conversion webhook.',
  confirm:
    'A CRD serves v1 and v1beta1 with spec.conversion.strategy None, or it calls a webhook that the running image is too old to have.',
  example: { line: `custom resource "nodeclaims.karpenter.sh" isn't configured for webhook conversion` },
  severity: 'warning',
  // The two charts are installed one after the other.
  grace: minutes(5),
  quiet: minutes(20),
  fields: ['crd', 'rejected', 'webhook'],
  signatures: [
    { phrase: 'configured for webhook conversion', pattern: RegExp(`custom resource "(?<crd>${NAME})" isn.t`) },
    {
      phrase: 'rejected our request',
      pattern: /conversion webhook for karpenter\.[\s\S]{0,200}rejected our request for an unknown reason/,
      means: { rejected: 'true' },
    },
  ],
  explainedBy: ['version-skew', 'nodeclassref-incomplete', 'webhook-service-missing'],
  references: [upstreamIssue(6981)],
  needs: ['install', 'release', 'crds'],

  check({ install, release, crds, logMatches, statusMatches }) {
    const rejected =
      [...logMatches, ...statusMatches].some(({ fields }) => fields.rejected) && crds.some(conversionClient);
    if (rejected && release.converts && statusMatches.length === 0)
      return cannotTell('the CRDs and the release both have conversion');
    const bare = crds.filter((crd) => CONVERTED_CRDS.includes(nameOf(crd)) && !conversionClient(crd));
    const logged = bare.filter((crd) => fieldValues(logMatches, 'crd').includes(nameOf(crd)));
    // Read at v1 with no converter, an object stored at v1beta1 is only relabelled.
    const lossy = bare.filter(
      ({ status: { storedVersions } }) => storedVersions.includes('v1beta1') && storedVersions.includes('v1'),
    );
    const faulty = rejected ? crds.filter(conversionClient) : unique([...logged, ...lossy]);
    if (faulty.length === 0) return pass('the CRDs and the controller agree on conversion');
    return fail({
      subject: 'conversion',
      confidence: rejected || logged.length > 0 ? 'confirmed' : 'latent',
      severity: rejected ? 'critical' : 'warning',
      since: install.startedAt,
      objects: faulty.map(({ metadata }) => refTo('CustomResourceDefinition', metadata)),
      evidence: faulty.map(
        (crd) =>
          `${nameOf(crd)} has conversion strategy ${crd.spec.conversion.strategy ?? 'None'}, and stores ${listed(crd.status.storedVersions)}.`,
      ),
      logMatches,
      links: { scope: [] },
      facts: { rejected },
    });
  },

  suspect: (logMatches) => [
    { subject: 'conversion', logMatches, facts: { rejected: logMatches.some(({ fields }) => fields.rejected) } },
  ],

  describe({ rejected }: { rejected: boolean }, context) {
    const version = context.karpenter.release?.version;
    return {
      title: rejected
        ? `${productName(context)} rejects the CRDs' conversion requests`
        : "Karpenter's CRDs have two versions and no conversion between them",
      cause: rejected
        ? "The CRDs call a path that the running image does not serve: it is older than they are, or the controller has not filled in the webhook's path."
        : 'The karpenter-crd chart was installed with webhook.enabled=false, or the CRDs are older than the controller.',
      impact: rejected
        ? 'Objects that need converting cannot be read or written.'
        : 'Objects stored at v1beta1 are relabelled as v1 without being converted, and lose nodeClassRef.group.',
      remedy: [
        ...(version
          ? installBoth(context, newestPatch(version), `Run ${newestPatch(version)} with conversion on in both charts.`)
          : [disruptive('Bring the image and both charts to one release, with webhook.enabled=true in each.')]),
        safe(
          'Check that each strategy is Webhook, and has a path.',
          kubectl(
            context,
          )`get crd ${CONVERTED_CRDS} -o ${'custom-columns=NAME:.metadata.name,STRATEGY:.spec.conversion.strategy,PATH:.spec.conversion.webhook.clientConfig.service.path'}`,
        ),
      ],
      avoid: ["Do not switch the controller's webhook off to silence the error while v1beta1 objects are stored."],
    };
  },
});
