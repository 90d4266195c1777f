import { listed, plural } from '../../../base/text.ts';
import { earliest, minutes, readableTime } from '../../../base/time.ts';
import type { AuditContext } from '../../context/audit-context.ts';
import { cannotTell, defineRule, type Fault, fail, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import type { FindingText, Step } from '../../findings/finding.ts';
import { isGitOps, type Owner, ownerOf } from '../../karpenter/owner.ts';
import { within } from '../../karpenter/releases.ts';
import { lastBetaStop, V1_STOP } from '../../karpenter/upgrades.ts';
import { fieldValues, type LogMatch } from '../../matching/log-match.ts';
import { type NodeClaim, type NodeClassRef, type NodePool, nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { sourceOf, stopAt, stopgap } from '../../remedies/charts.ts';
import { disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { type Claim, claimOf, deletingSince, replaceClaims } from '../../remedies/nodeclaims.ts';

const OBJECT = String.raw`(?<kind>NodeClaim|NodePool)\.karpenter\.sh +(?:"(?<name>[a-z0-9][a-z0-9.-]{0,252})" is invalid)?.{0,600}?`;
/** With no error in the log, a younger deletion is more likely a drain. */
const STUCK_AFTER = minutes(15);

const POOLS_UNREAD = new Map([['NodePools', { kind: 'unknown' as const, reason: 'the NodePools were not read' }]]);

type Facts = { kind: 'NodeClaim'; claims: Claim[] } | { kind: 'NodePool'; pools: string[]; appliedBy?: Owner };

/**
 * The API server refuses each write to the object, and every controller that tries logs an error at each retry, at
 * least every 1,000 seconds. It stops when the reference is completed or the object is gone.
 */
export const nodeclassrefIncomplete = defineRule({
  id: 'nodeclassref-incomplete',
  summary: 'NodeClaims or NodePools lack nodeClassRef.group or .kind, so Karpenter 1.x cannot update or delete them.',
  confirm: "Read at v1, the object's nodeClassRef has no group or kind.",
  example: { line: 'NodeClaim.karpenter.sh "default-x2m8q" is invalid: [spec.nodeClassRef.group: Required value]' },
  severity: 'warning',
  grace: 0,
  quiet: minutes(20),
  fields: ['kind', 'name'],
  signatures: [
    {
      phrase: 'nodeClassRef.',
      pattern: RegExp(String.raw`${OBJECT}nodeClassRef\.(?:group|kind): (?:Required value|.{0,60}may not be empty)`),
    },
  ],
  decisiveFields: ['kind'],
  references: [upstreamIssue(6981), 'https://github.com/kubernetes-sigs/karpenter/pull/1658'],
  needs: ['install', 'release', 'nodeClaims'],

  ruledOut: ({ version }) =>
    within(version, '<1.0.0') ? `${version} works at v1beta1 or earlier, which has no group` : undefined,

  check({ nodeClaims, logMatches }, context) {
    const { nodePools } = context.state;
    if (!nodeClaims.every(atV1)) return cannotTell('the NodeClaims were read at v1beta1, which has no group');
    const claims = nodeClaims.filter(({ spec }) => incomplete(spec.nodeClassRef));
    const pools = itemsIfRead(nodePools).filter(
      (pool) => atV1(pool) && incomplete(pool.spec.template.spec.nodeClassRef),
    );
    if (claims.length + pools.length === 0) {
      return nodePools.ok
        ? pass('every nodeClassRef has a group and a kind')
        : cannotTell('the NodePools were not read');
    }
    const verdict = fail(
      ...(claims.length > 0 ? [claimFault(claims, about(logMatches, 'NodeClaim', claims.map(nameOf)), context)] : []),
      ...(pools.length > 0 ? [poolFault(pools, about(logMatches, 'NodePool', pools.map(nameOf)), context)] : []),
    );
    return nodePools.ok ? verdict : { ...verdict, followups: POOLS_UNREAD };
  },

  suspect: (all) =>
    fieldValues(all, 'kind').map((kind) => {
      const logMatches = all.filter(({ fields }) => fields.kind === kind);
      const names = fieldValues(logMatches, 'name');
      const facts: Facts =
        kind === 'NodePool'
          ? { kind, pools: names }
          : { kind: 'NodeClaim', claims: names.map((name) => ({ name, deleting: true })) };
      return { subject: `${kind}s`, objects: names.map((name) => refTo(kind, { name })), logMatches, facts };
    }),

  describe: (facts: Facts, context) => ({
    ...(facts.kind === 'NodeClaim'
      ? claimText(facts.claims, context)
      : poolText(facts.pools, facts.appliedBy, context)),
    avoid: [
      'Do not remove finalizers in bulk, or while an instance runs: that skips the drain and can leave the instance behind.',
      'Do not delete the CRD or the NodePool, or terminate instances without draining.',
      'Do not upgrade to 1.1 first: it ignores these objects without an error.',
    ],
  }),

  describeBeforeUpgrade(_, { today, from }) {
    const onV1 = within(from, '>=1.0.0');
    if (onV1 && itemsIfRead(today.state.nodeClaims).every(atV1)) return {};
    return {
      title: 'NodePools and NodeClaims will lose nodeClassRef.group, because nothing converts them to v1',
      cause:
        'Conversion is off, in the controller or in the CRDs. Objects stored at v1beta1 would be relabelled as v1 without the group that v1 requires.',
      impact: 'Such a NodeClaim can be neither updated nor deleted, and no release repairs it.',
      remedy: stopAt(today, onV1 ? V1_STOP : lastBetaStop(from), 'with webhook.enabled=true in both charts'),
      avoid: ['Do not turn the webhook off again before 1.1.'],
    };
  },
});

const atV1 = ({ apiVersion }: { apiVersion: string }): boolean => apiVersion === 'karpenter.sh/v1';
const incomplete = (ref: NodeClassRef): boolean => !ref?.group || !ref.kind;
const ignoredSilently = ({ karpenter: { release } }: AuditContext): boolean =>
  within(release?.version ?? '0.0.0', '>=1.1.0');

const about = (logMatches: LogMatch<'kind' | 'name'>[], kind: string, names: string[]): LogMatch[] =>
  logMatches.filter(({ fields }) => fields.kind === kind && names.includes(fields.name ?? ''));

function claimFault(claims: NodeClaim[], logMatches: LogMatch[], context: AuditContext): Fault<Facts> {
  const since = earliest(claims.map(deletingSince));
  const harmed = logMatches.length > 0 || ignoredSilently(context) || context.at - (since ?? context.at) >= STUCK_AFTER;
  return {
    subject: 'NodeClaims',
    confidence: harmed ? 'confirmed' : 'latent',
    since,
    objects: claims.map(({ metadata }) => refTo('NodeClaim', metadata)),
    evidence: claims.map((claim) => {
      const deleted = deletingSince(claim);
      const missing = claim.spec.nodeClassRef?.group ? 'kind' : 'group';
      return `NodeClaim ${nameOf(claim)} has no nodeClassRef.${missing}${deleted ? `, and has been deleting since ${readableTime(deleted)}` : ''}.`;
    }),
    logMatches,
    facts: {
      kind: 'NodeClaim',
      claims: claims.map(claimOf),
    },
  };
}

function poolFault(pools: NodePool[], logMatches: LogMatch[], context: AuditContext): Fault<Facts> {
  return {
    subject: 'NodePools',
    confidence: logMatches.length > 0 || ignoredSilently(context) ? 'confirmed' : 'latent',
    severity: ignoredSilently(context) ? 'critical' : 'warning',
    objects: pools.map(({ metadata }) => refTo('NodePool', metadata)),
    evidence: pools.map((pool) => `NodePool ${nameOf(pool)} has no nodeClassRef.group or .kind.`),
    logMatches,
    facts: { kind: 'NodePool', pools: pools.map(nameOf), appliedBy: pools[0] && ownerOf(pools[0].metadata) },
  };
}

function claimText(claims: Claim[], context: AuditContext): Omit<FindingText, 'avoid'> {
  const counted = claims.length > 0 ? plural(claims.length, 'NodeClaim') : 'NodeClaims';
  return {
    title: `${counted} without nodeClassRef.group cannot be updated or deleted`,
    cause:
      `${listed(claims.map(({ name }) => name)) || 'They'} came from v1beta1, which has no group, and reached v1 while conversion was off. ` +
      'v1 requires the group and makes the spec immutable, so it cannot be added. ' +
      'From 1.0.4 deletion can finish on Kubernetes 1.30 and later, but no release repairs the objects.',
    impact: ignoredSilently(context)
      ? 'Karpenter 1.1 and later ignore these NodeClaims: their nodes are never consolidated, replaced or terminated.'
      : 'Their deletion never finishes, and Karpenter retries it forever.',
    remedy: replaceClaims(claims, context),
  };
}

function poolText(pools: string[], appliedBy: Owner | undefined, context: AuditContext): Omit<FindingText, 'avoid'> {
  const patch = '{"spec":{"template":{"spec":{"nodeClassRef":{"group":"karpenter.k8s.aws","kind":"EC2NodeClass"}}}}}';
  const manifests = `Add group: karpenter.k8s.aws and kind: EC2NodeClass to nodeClassRef in ${isGitOps(appliedBy) ? sourceOf(appliedBy) : "the NodePools' manifests"}.`;
  const fix: Step[] = ignoredSilently(context)
    ? [
        disruptive(
          `${manifests} From 1.1 both fields are immutable, so if the apply is refused, create a NodePool under a new name and move the workloads to it.`,
        ),
      ]
    : [
        ...(pools.length > 0
          ? [
              stopgap(
                appliedBy,
                disruptive(
                  'Add the group and kind to nodeClassRef. This may replace the nodes through drift.',
                  kubectl(context)`patch nodepools.v1.karpenter.sh ${pools} --type=merge -p ${patch}`,
                ),
              ),
            ]
          : []),
        safe(manifests),
      ];
  return {
    title: `${pools.length > 0 ? `NodePool ${listed(pools)}` : 'A NodePool'} has no nodeClassRef.group or kind`,
    cause:
      'The NodePool was written for v1beta1, where both were optional. v1 requires them, and 1.1.0 refuses empty values.',
    impact: ignoredSilently(context)
      ? 'Karpenter ignores the NodePool without an error, and launches no node for it.'
      : 'Updates to the NodePool are refused, and Karpenter 1.1 and later will ignore it.',
    remedy: [
      ...fix,
      safe(
        'Check that each NodePool shows a group and a kind.',
        kubectl(
          context,
        )`get nodepools.v1.karpenter.sh -o ${'custom-columns=NAME:.metadata.name,GROUP:.spec.template.spec.nodeClassRef.group,KIND:.spec.template.spec.nodeClassRef.kind'}`,
      ),
    ],
  };
}
