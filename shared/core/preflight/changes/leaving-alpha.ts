/** From the alpha kinds to v1beta1: 0.33 and 0.34. */
import { variable } from '../../karpenter/controller.ts';
import { within } from '../../karpenter/releases.ts';
import { BETA_MIGRATION, BETA_STOP } from '../../karpenter/upgrades.ts';
import { nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { isClusterDns, selectorsOf } from '../../model/survey.ts';
import { stopAt } from '../../remedies/charts.ts';
import { destructive, disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { change } from '../../remedies/objects.ts';
import { crosses } from '../path.ts';
import type { Today } from '../today.ts';
import { controllerOf, defineChange, deploymentRef, driftIsOn, refsTo } from './change.ts';

const PROVISIONER_LABEL = 'karpenter.sh/provisioner-name';

const runsAlpha = ({ karpenter }: Today): boolean => within(karpenter.release.version, '<0.33.0');

const alphaObjectsLeft = defineChange({
  id: 'alpha-objects-left',
  at: (hop) => crosses(hop, '0.33.0') || (within(hop.from.karpenter, '>=0.33.0') && crosses(hop, '1.0.0')),
  // Past 0.32 the harm is done, and no later step adds to it.
  blocks: runsAlpha,
  reference: BETA_MIGRATION,
  needs: ['provisioners'],
  effect({ provisioners }, today) {
    const nodes = (today.state.survey ? itemsIfRead(today.state.survey.nodes) : []).filter(
      ({ metadata }) => PROVISIONER_LABEL in metadata.labels,
    );
    const names = provisioners.map(nameOf);
    const servesBeta = within(today.karpenter.release.version, '>=0.32.0');
    const retire = runsAlpha(today)
      ? destructive(
          'Delete the Provisioners, one at a time. Karpenter drains and terminates their nodes.',
          names
            .slice(0, 1)
            .map((name) => kubectl(today)`delete provisioners.karpenter.sh ${name} --cascade=foreground`)
            .join(''),
          'a NodePool can take all of its pods',
        )
      : disruptive('Drain their nodes and terminate the instances yourself, then delete the Provisioners.');
    return {
      title: 'Provisioners or their nodes remain, which Karpenter ignores from 0.33',
      cause: 'No node is launched for a Provisioner, and its nodes are never consolidated, replaced or terminated.',
      objects: [...refsTo('Provisioner', provisioners), ...refsTo('Node', nodes)],
      remedy: [
        ...(servesBeta ? [] : stopAt(today, BETA_STOP, 'which serves both the alpha and the beta kinds')),
        disruptive(
          'Create a NodePool and an EC2NodeClass for each Provisioner and AWSNodeTemplate. karpenter-convert writes them.',
        ),
        names.length > 0 ? retire : disruptive('Drain the nodes, and terminate their instances.'),
        safe('Check that no node is left.', kubectl(today)`get nodes -l ${PROVISIONER_LABEL}`),
      ],
      avoid: ['Do not take karpenter-crd past 0.32 first: it deletes the alpha CRDs, and every object of those kinds.'],
    };
  },
});

const provisionerSelectors = defineChange({
  id: 'provisioner-label-selected',
  at: '0.33.0',
  blocks: true,
  needs: ['workloads'],
  effect: ({ workloads }) => ({
    title: `Pods select ${PROVISIONER_LABEL}, which no new node will have`,
    cause: 'Karpenter launches no node for them.',
    objects: refsTo(
      'Pod',
      workloads.filter((pod) => selectorsOf(pod).some(({ key }) => key === PROVISIONER_LABEL)),
    ),
    remedy: [disruptive('Once their NodePools exist, select karpenter.sh/nodepool in their templates instead.')],
  }),
});

const globalSettings = defineChange({
  id: 'global-settings-dropped',
  at: '0.33.0',
  blocks: true,
  reference: BETA_MIGRATION,
  needs: ['install'],
  effect({ install }, today) {
    const container = controllerOf(today);
    if (!container || variable(container, 'CLUSTER_NAME')) return undefined;
    // Only the chart of 0.32 writes both the ConfigMap and the variables.
    const canSet = within(today.karpenter.release.version, '>=0.32.0');
    const advice = 'Move every settings.aws value up to settings, starting with settings.clusterName.';
    return {
      title: 'CLUSTER_NAME is not set, and from 0.33 the karpenter-global-settings ConfigMap is not read',
      cause: 'Without CLUSTER_NAME the controller exits at startup.',
      objects: [deploymentRef(install)],
      onlyWarns: !canSet || container.envFrom.length > 0,
      remedy: [disruptive(canSet ? advice : `On 0.32: ${advice}`)],
    };
  },
});

const driftEnabled = defineChange({
  id: 'drift-enabled',
  at: (hop) => crosses(hop, '0.33.0') || crosses(hop, '1.0.0'),
  replacesNodes: true,
  needs: ['install'],
  effect: (_, today, hop) =>
    driftIsOn(today) || runsAlpha(today) !== crosses(hop, '0.33.0')
      ? undefined
      : {
          title: 'Drift is off, and this step turns it on',
          cause:
            'It is on by default from 0.33, and always from 1.0. Every node that differs from its NodePool, or has an older AMI, is replaced.',
          remedy: [safe('Make sure that PodDisruptionBudgets cover what must stay up.')],
        },
});

const templateResources = defineChange({
  id: 'nodepool-resources-set',
  at: '0.34.0',
  needs: ['nodePools'],
  effect({ nodePools }, today) {
    const pools = nodePools.filter(({ spec }) => spec.template.spec.resources?.requests);
    return {
      title: 'NodePools set spec.template.spec.resources, which 0.34 forbids',
      cause: 'Updates to them may be refused.',
      objects: refsTo('NodePool', pools),
      remedy: [change(today, 'nodePools', pools.map(nameOf), 'remove the field.')],
    };
  },
});

const clusterDns = defineChange({
  id: 'dns-on-karpenter-nodes',
  at: '0.34.0',
  needs: ['workloads', 'nodes'],
  effect({ workloads, nodes }) {
    const own = nodes.filter(
      ({ metadata: { labels } }) => PROVISIONER_LABEL in labels || 'karpenter.sh/nodepool' in labels,
    );
    const dns = workloads.filter((pod) => isClusterDns(pod) && pod.spec.nodeName);
    const allOwn = dns.every(({ spec }) => own.some(({ metadata }) => metadata.name === spec.nodeName));
    return {
      title: "CoreDNS runs only on Karpenter's nodes, and from 0.34 Karpenter needs it",
      cause:
        "The chart's dnsPolicy becomes ClusterFirst. If those nodes are lost, Karpenter cannot reach AWS to replace them.",
      objects: allOwn ? refsTo('Pod', dns) : [],
      remedy: [safe('Run CoreDNS on other nodes too, or set dnsPolicy=Default in the values as you upgrade.')],
    };
  },
});

export const LEAVING_ALPHA = [
  alphaObjectsLeft,
  provisionerSelectors,
  globalSettings,
  driftEnabled,
  templateResources,
  clusterDns,
];
