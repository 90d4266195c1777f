/** What 1.1 and later change. */
import semver from 'semver';
import { upstreamIssue } from '../../engine/rule.ts';
import { CONVERTED_CRDS } from '../../karpenter/webhooks.ts';
import { conversionClient, type NodeClass, nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { selectorsOf } from '../../model/survey.ts';
import { destructive, disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { change } from '../../remedies/objects.ts';
import { type Change, defineChange, refsTo } from './change.ts';

const conversionFields = defineChange({
  id: 'conversion-fields-left',
  at: '1.1.0',
  reference: upstreamIssue(7619),
  needs: ['crds'],
  effect: ({ crds }, today) => ({
    title: 'A server-side apply of the new CRDs may fail with "spec.conversion.strategy: Required value"',
    cause: 'The new CRDs have no conversion, but an apply leaves the fields that the controller wrote into it.',
    objects: refsTo(
      'CustomResourceDefinition',
      crds.filter(
        (crd) => conversionClient(crd) && crd.metadata.managedFields.some(({ operation }) => operation === 'Apply'),
      ),
    ),
    remedy: [
      destructive(
        'Remove the conversion by hand, and apply again.',
        kubectl(
          today,
        )`patch crd ${CONVERTED_CRDS} --type=merge -p ${'{"spec":{"conversion":{"strategy":"None","webhook":null}}}'}`,
        'the apply has failed with that error, and status.storedVersions is just v1 on each CRD',
      ),
    ],
  }),
});

const bottlerocketVersion = ({ spec }: NodeClass): string | undefined =>
  spec.amiSelectorTerms.find(({ alias }) => alias?.startsWith('bottlerocket@'))?.alias?.split('@')[1];

function pinsOldBottlerocket(nodeClass: NodeClass): boolean {
  const version = semver.coerce(bottlerocketVersion(nodeClass));
  return version !== null && semver.lt(version, '1.22.0');
}

const bottlerocketRaid = defineChange({
  id: 'bottlerocket-raid0',
  at: '1.1.0',
  blocks: true,
  needs: ['nodeClasses'],
  effect({ nodeClasses }, today) {
    const raid0 = nodeClasses.filter(({ spec }) => spec.instanceStorePolicy === 'RAID0');
    const old = raid0.filter(pinsOldBottlerocket);
    // An AMI chosen by id, name or tag does not show its version.
    const unseen = raid0.filter(
      (one) =>
        one.spec.amiFamily === 'Bottlerocket' && one.spec.amiSelectorTerms.length > 0 && !bottlerocketVersion(one),
    );
    const classes = [...old, ...unseen];
    return {
      title: 'instanceStorePolicy RAID0 takes effect on Bottlerocket, and needs Bottlerocket 1.22.0 or later',
      cause: 'A node with an older AMI does not join the cluster.',
      objects: refsTo('EC2NodeClass', classes),
      onlyWarns: old.length === 0,
      remedy: [
        change(today, 'nodeClasses', classes.map(nameOf), 'make sure that the AMI is Bottlerocket 1.22.0 or later.'),
      ],
    };
  },
});

const selecting =
  (key: string, value: string) =>
  (selectors: { key: string; values: string[] }[]): boolean =>
    selectors.some((selector) => selector.key === key && selector.values.length === 1 && selector.values[0] === value);

const neuronNames = defineChange({
  id: 'neuron-names-corrected',
  at: '1.1.0',
  needs: ['nodePools', 'workloads'],
  effect({ nodePools, workloads }) {
    const affected = selecting('karpenter.k8s.aws/instance-accelerator-name', 'inferentia');
    return {
      title: 'The accelerator name inferentia stops matching Inferentia2 and Trainium instances',
      cause: 'Before 1.1 every Neuron accelerator had that name.',
      objects: [
        ...refsTo(
          'NodePool',
          nodePools.filter(({ spec }) => affected(spec.template.spec.requirements)),
        ),
        ...refsTo(
          'Pod',
          workloads.filter((pod) => affected(selectorsOf(pod))),
        ),
      ],
      remedy: [disruptive('Allow inferentia2 or trainium too, if you want those instances.')],
    };
  },
});

const reservedCapacity = defineChange({
  id: 'reserved-capacity-type',
  at: '1.6.0',
  needs: ['nodeClasses', 'workloads'],
  effect({ nodeClasses, workloads }) {
    const affected = selecting('karpenter.sh/capacity-type', 'on-demand');
    const reserves = nodeClasses.some(({ spec }) => spec.capacityReservationSelectorTerms.length > 0);
    return {
      title: 'Pods that select on-demand capacity will not run on reserved nodes',
      cause: 'Nodes in a capacity reservation have the type reserved, which is on by default from 1.6.',
      objects: reserves
        ? refsTo(
            'Pod',
            workloads.filter((pod) => affected(selectorsOf(pod))),
          )
        : [],
      remedy: [disruptive('Give them a node affinity that allows both reserved and on-demand.')],
    };
  },
});

const resourceClaims = defineChange({
  id: 'resource-claims-ignored',
  at: '1.7.0',
  needs: ['workloads'],
  effect: ({ workloads }) => ({
    title: 'Karpenter launches no node for a pod that has ResourceClaims',
    cause:
      'Before 1.7 it ignored the claims and launched a node. From 1.14 it supports them, if settings.ignoreDRARequests is false.',
    objects: refsTo(
      'Pod',
      workloads.filter(({ spec }) => spec.resourceClaims.length > 0),
    ),
    remedy: [safe('Keep capacity for these pods outside Karpenter, or go to 1.14 and turn that support on.')],
  }),
});

const caBundleDrift = defineChange({
  id: 'ca-bundle-drift',
  at: '1.12.0',
  replacesNodes: true,
  needs: [],
  effect: (_, { state }) => ({
    title: 'Existing nodes will be marked as drifted, and replaced',
    cause: "From 1.12 the hash that Karpenter uses to detect drift includes the cluster's CA bundle.",
    objects: itemsIfRead(state.nodePools).length > 0 ? refsTo('NodePool', itemsIfRead(state.nodePools)) : undefined,
    remedy: [safe("Before you upgrade, limit how fast nodes are replaced in each NodePool's spec.disruption.budgets.")],
  }),
});

export const AFTER_V1: Change[] = [
  conversionFields,
  bottlerocketRaid,
  neuronNames,
  reservedCapacity,
  resourceClaims,
  caBundleDrift,
];
