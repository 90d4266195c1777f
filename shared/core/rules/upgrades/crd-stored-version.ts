import type { AuditContext } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { refTo, upstreamIssue } from '../../engine/rule.ts';
import type { Step } from '../../findings/finding.ts';
import { V1_STOP } from '../../karpenter/upgrades.ts';
import { CONVERTED_CRDS } from '../../karpenter/webhooks.ts';
import { nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { installBoth, stopAt } from '../../remedies/charts.ts';
import { kubectl, safe } from '../../remedies/commands.ts';

const MIGRATED =
  'custom-columns=KIND:.kind,NAME:.metadata.name,MIGRATED:.metadata.annotations.karpenter\\.sh/stored-version-migrated';

const checkStored = (context: AuditContext): Step =>
  safe(
    'Check that each CRD stores only v1, before you upgrade again.',
    kubectl(context)`get crd ${CONVERTED_CRDS} -o custom-columns=NAME:.metadata.name,STORED:.status.storedVersions`,
  );

/**
 * The API server fails every list that meets an object stored at a dropped version, and the controller's watches log
 * that about once a minute. The refusal to drop a stored version goes to whoever applies the CRD, not to the log.
 */
export const crdStoredVersion = defineErrorRule({
  id: 'crd-stored-version',
  summary: 'Objects are still stored at an API version that the new CRDs drop.',
  confirm: "status.storedVersions of Karpenter's CRDs lists v1beta1, or was edited by hand while lists now fail.",
  example: 'failed to list *v1.NodeClaim: request to convert CR from an invalid group/version: karpenter.sh/v1beta1',
  severity: 'critical',
  grace: 0,
  subject: 'stored versions',
  fields: ['version', 'refused'],
  signatures: [
    {
      phrase: 'convert CR from an invalid',
      pattern: /group\/version: karpenter\.[a-z0-9.]{2,7}\/(?<version>\w{1,20})/,
      logged: 'bare',
    },
    {
      phrase: 'status.storedVersions',
      pattern:
        /karpenter[\s\S]{0,200}Invalid value: "(?<version>\w{1,20})": (?:must appear in|missing from) spec\.versions/,
      means: { refused: 'true' },
    },
  ],
  fieldsOf: () => ({}),
  references: [upstreamIssue(7734)],
  shownBy: ['nodePools', 'nodeClaims', 'nodeClasses'],
  // The API server refuses a CRD in this state, so only an upgrade that is still to come can show it.
  inspect: ({ state }) =>
    itemsIfRead(state.crds).flatMap((crd) =>
      crd.status.storedVersions
        .filter((stored) => !crd.spec.versions.some(({ name }) => name === stored))
        .map((version) => ({
          fields: { version, refused: 'true' },
          object: refTo('CustomResourceDefinition', crd.metadata),
          text: `status.storedVersions of ${nameOf(crd)} lists ${version}.`,
        })),
    ),
  refutedBy: ({ fields }, { state }) =>
    !fields.refused && state.nodePools.ok && state.nodeClaims.ok && state.nodeClasses.ok
      ? 'all three kinds can be listed'
      : undefined,

  describe: ({ version: [version = 'v1beta1'] = [], refused }, context) => ({
    title: `Karpenter's objects are still stored at ${version}, which the new CRDs drop`,
    cause: `The upgrade to 1.1 or later came before 1.0 had rewritten every object at v1. That migration needs 1.0.6 or later, with webhooks on.`,
    impact: refused
      ? 'The new CRDs cannot be applied.'
      : 'Those objects cannot be listed by Karpenter or any other client, so nodes neither launch nor terminate.',
    remedy: installBoth(context, V1_STOP, `Return to ${V1_STOP}, and let it migrate every object.`),
    avoid: [
      'Do not edit storedVersions by hand: the unmigrated objects become unreadable.',
      'Do not delete the CRDs: that deletes every NodePool and NodeClaim.',
    ],
    verify: checkStored(context),
  }),

  describeBeforeUpgrade: (_, { today }) => ({
    cause:
      'From 1.1 the CRDs have only v1. Before that, 1.0.6 or a later 1.0 patch must rewrite every object, with webhooks on.',
    remedy: [
      ...stopAt(today, V1_STOP, 'and let it migrate every object'),
      safe(
        "If v1beta1 stays, find the objects that are not marked as migrated. One that cannot be patched blocks its CRD's migration.",
        kubectl(today)`get ${CONVERTED_CRDS.join(',')} -o ${MIGRATED}`,
      ),
      checkStored(today),
    ],
  }),
});
