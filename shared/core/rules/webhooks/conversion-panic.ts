import { unique } from '../../../base/collections.ts';
import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { type AuditContext, installOf, productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import type { Step } from '../../findings/finding.ts';
import { isGitOps, type Owner, ownerOf } from '../../karpenter/owner.ts';
import { newestPatch } from '../../karpenter/releases.ts';
import { PANIC_FIXES } from '../../karpenter/webhooks.ts';
import { conversionClient, type NodePool, nameOf } from '../../model/objects.ts';
import { installBoth, toolName } from '../../remedies/charts.ts';
import { disruptive, kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';

const SUBJECT = 'NodePool conversion';
const FRAME = String.raw`pkg/apis/v1\.\(\*NodeClaim(?:Template|Spec)\)\.convert(?:From|To)\(`;
const MAX_NAMED = 20;

interface Facts {
  pools: string[];
  managers: string[];
  appliedBy?: Owner;
  panicking: boolean;
}

/**
 * The webhook's HTTP server recovers from the panic and logs it once for each request, so the pod does not restart. It
 * shows only when something applies the NodePool.
 */
export const conversionPanic = defineRule({
  id: 'conversion-panic',
  summary:
    'An early conversion webhook panics when a NodePool whose fields are owned at v1beta1 is applied server-side at v1.',
  confirm:
    'The release has the faulty converter, and kubectl get nodepools -o yaml --show-managed-fields shows an Apply entry at karpenter.sh/v1beta1.',
  example: {
    line: 'failed to convert pruned object at version karpenter.sh/v1: conversion webhook for karpenter.sh/v1beta1, Kind=NodePool failed: Post "https://karpenter.kube-system.svc:8443/conversion/karpenter.sh?timeout=30s": EOF',
  },
  severity: 'warning',
  grace: 0,
  // It shows only when something applies, and a GitOps tool may do that just once an hour.
  quiet: minutes(75),
  alarmOn: [],
  signatures: [
    {
      phrase: 'pkg/apis/v1.',
      pattern: RegExp(`http: panic serving .{0,200}nil pointer dereference[^]{0,2000}?${FRAME}`),
    },
    // In console encoding each line of the stack is a log event of its own.
    { phrase: 'pkg/apis/v1.', pattern: RegExp(String.raw`^\s*sigs\.k8s\.io/karpenter/${FRAME}`), logged: 'bare' },
    { phrase: 'failed to convert pruned object', pattern: /conversion webhook for karpenter\.sh\/.{0,300}: EOF/ },
  ],
  references: [upstreamIssue(6867), 'https://github.com/kubernetes-sigs/karpenter/pull/1669'],
  needs: ['install', 'release', 'crds', 'nodePools'],

  ruledOut: ({ version, panicFixedIn }) => (panicFixedIn ? undefined : `${version} does not have the faulty converter`),

  check({ crds, nodePools, logMatches }, { state }) {
    const crd = crds.find((one) => nameOf(one) === 'nodepools.karpenter.sh');
    if (!crd || !conversionClient(crd)) return pass('NodePools are not converted by the webhook');
    if (!state.showsManagedFields)
      return cannotTell('the dump has no managedFields; take it with --show-managed-fields');
    const [first, ...others] = nodePools.filter((pool) => appliersAtV1beta1(pool).length > 0);
    if (!first) return pass('no NodePool has fields applied at v1beta1');
    const pools = [first, ...others];
    return fail({
      subject: SUBJECT,
      confidence: logMatches.length > 0 ? 'confirmed' : 'latent',
      objects: pools.map(({ metadata }) => refTo('NodePool', metadata)),
      evidence: pools.map(
        (pool) =>
          `NodePool ${nameOf(pool)} has managedFields that ${listed(appliersAtV1beta1(pool))} applied at karpenter.sh/v1beta1.`,
      ),
      logMatches,
      facts: {
        pools: pools.map(nameOf),
        managers: unique(pools.flatMap(appliersAtV1beta1)),
        appliedBy: ownerOf(first.metadata),
        panicking: logMatches.length > 0,
      },
    });
  },

  suspect: (logMatches) => [{ subject: SUBJECT, logMatches, facts: { pools: [], managers: [], panicking: true } }],

  describe: (facts: Facts, context) => ({
    title: `${productName(context)}'s conversion webhook ${facts.panicking ? 'panics' : 'will panic'} when a NodePool is applied at v1`,
    cause:
      `${listed(facts.managers) || 'A server-side apply'} owns fields of ${facts.pools.length > 0 ? `NodePool ${listed(facts.pools)}` : 'a NodePool'} at v1beta1, in managedFields. ` +
      'An apply at v1 then makes the API server send a partial object for conversion, and the converter dereferences its missing nodeClassRef. ' +
      `It is fixed in ${context.karpenter.release?.panicFixedIn ?? listed(PANIC_FIXES)}.`,
    impact:
      'Server-side applies of the NodePool at v1 fail with "conversion webhook … EOF", so your changes are not applied. Nodes still launch and terminate.',
    remedy: remedy(facts, context),
    avoid: [
      'Do not delete and recreate the NodePool: that terminates its nodes.',
      'Do not switch off conversion: NodeClaims then lose nodeClassRef.group.',
      'Do not jump to 1.1 as a workaround: that upgrade has checks of its own.',
    ],
  }),

  describeBeforeUpgrade: ({ pools }, { today, to }) => ({
    remedy: [
      safe(`Make ${newestPatch(to)} the target instead.`),
      disruptive(
        'Or reset the field ownership, and apply client-side until you are past that release. A field later dropped from the manifest may stay on the object.',
        resetOwners(pools, today),
        `the target must be ${to}`,
      ),
    ],
  }),
});

const resetOwners = (pools: string[], context: AuditContext): string =>
  kubectl(
    context,
  )`patch nodepools.karpenter.sh ${pools.slice(0, MAX_NAMED)} --type=merge -p ${'{"metadata":{"managedFields":[{}]}}'}`;

const appliersAtV1beta1 = ({ metadata }: NodePool): string[] =>
  metadata.managedFields
    .filter(({ operation, apiVersion }) => operation === 'Apply' && apiVersion === 'karpenter.sh/v1beta1')
    .map(({ manager }) => manager ?? 'an unnamed manager');

function remedy({ pools, appliedBy, panicking }: Facts, context: AuditContext): Step[] {
  const { release } = context.karpenter;
  const named = pools.slice(0, MAX_NAMED);
  const owners = kubectl(
    context,
  )`get nodepools.karpenter.sh ${named} -o ${'custom-columns=NAME:.metadata.name,APPLIED-AT:.metadata.managedFields[?(@.operation=="Apply")].apiVersion'}`;
  const reapply = isGitOps(appliedBy)
    ? `${toolName(appliedBy)} takes the fields back at its next sync, so first move the manifests in Git to karpenter.sh/v1.`
    : 'Then apply again at v1.';
  const reset = disruptive(
    `As a stopgap, reset the field ownership. ${reapply} A field later dropped from the manifest may stay on the object.`,
    resetOwners(pools, context),
    panicking ? 'an apply cannot wait for the upgrade below' : 'you must apply at v1 before the upgrade below',
  );
  const upgrade = release
    ? installBoth(
        context,
        newestPatch(release.version),
        `Upgrade to ${newestPatch(release.version)}, the newest patch of this minor version.`,
      )
    : [disruptive('Upgrade both charts to the newest patch of the minor version that you run.')];
  const install = installOf(context);
  const running = install
    ? kubectl(context)`get deployment ${install.deployment} -n ${install.namespace} -o wide`
    : locateKarpenter(context).command;
  return [
    named.length > 0
      ? reset
      : safe(
          'Find the NodePools whose managedFields are applied at v1beta1. Until the upgrade, apply those client-side.',
          owners,
        ),
    ...upgrade,
    safe(
      'Check that the image is a fixed release, or that nothing is applied at v1beta1 any more.',
      `${running} && ${owners}`,
    ),
  ];
}
