import { listed } from '../../../base/text.ts';
import { minutes, parseTime } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { controllerDown } from '../../engine/state-checks.ts';
import { itemsIfRead } from '../../model/read.ts';
import { reinstall } from '../../remedies/controller.ts';

const CREATES_NODES = 'create nodeclaims';

/**
 * A refused list or watch is an error about every 40 seconds for each kind, and a refused write at each retry. Both
 * stop without a restart once the permission is granted.
 */
export const rbacForbidden = defineErrorRule({
  id: 'rbac-forbidden',
  summary: "Karpenter's service account lacks a Kubernetes permission that this release needs.",
  confirm: 'kubectl auth can-i, as that service account, answers no.',
  example:
    'nodeclaims.karpenter.sh is forbidden: User "system:serviceaccount:kube-system:karpenter" cannot list resource "nodeclaims" in API group "karpenter.sh" at the cluster scope',
  severity: 'critical',
  // Helm creates the roles a moment apart from the Deployment.
  grace: minutes(2),
  subject: 'controller RBAC',
  fields: ['user', 'verb', 'resource', 'group', 'right'],
  alarmOn: ['karpenter.sh is forbidden: User'],
  signatures: [
    {
      phrase: 'is forbidden: User',
      pattern:
        /User "(?<user>system:serviceaccount:[a-z0-9.:-]{1,320})" cannot (?<verb>[a-z]{1,20}) resource "(?<resource>[a-z][a-z0-9/]{0,99})"(?: in API group "(?<group>[a-z0-9.-]{0,253})")?(?: in the namespace "(?<namespace>[a-z0-9][a-z0-9-]{0,62})")?/,
      logged: 'bare',
    },
  ],
  fieldsOf: ({ text }) => ({ right: /cannot ([a-z]{1,20}) resource "([^"]{1,100})"/.exec(text)?.slice(1).join(' ') }),
  decisiveFields: ['right', 'verb'],
  supportedBy: controllerDown,
  refutedBy: ({ fields: { right }, last = Number.POSITIVE_INFINITY }, { state }) =>
    right?.includes(CREATES_NODES) &&
    itemsIfRead(state.nodeClaims).some(({ metadata }) => (parseTime(metadata.creationTimestamp) ?? 0) > last)
      ? 'Karpenter has since created a NodeClaim'
      : undefined,
  // Without its caches the controller does nothing at all.
  severityFor: ({ fields: { verb = [], right = [] } }) =>
    verb.includes('list') || right.includes(CREATES_NODES) ? {} : { severity: 'warning', explains: false },

  describe: ({ user: [user = ''] = [], right = [] }, context) => ({
    title: `Karpenter is not allowed to ${listed(right, 2)}`,
    cause: `The roles bound to ${user} are older than the image, or their binding is gone or names another service account or namespace.`,
    impact: 'The controller cannot do the work that needs this. If a list is denied, it does no work at all.',
    remedy: reinstall(context, "Apply this release's RBAC again."),
    avoid: ['Do not bind it to cluster-admin.'],
  }),
});
