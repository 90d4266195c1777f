import { minutes } from '../../../base/time.ts';
import { type AuditContext, productName } from '../../context/audit-context.ts';
import { readyReplicas } from '../../context/replicas.ts';
import { defineRule, fail, pass, refTo } from '../../engine/rule.ts';
import type { Step } from '../../findings/finding.ts';
import { within } from '../../karpenter/releases.ts';
import { KUBELET_ANNOTATION as ANNOTATION } from '../../karpenter/upgrades.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { nameOf } from '../../model/objects.ts';
import { onceOnV1 } from '../../remedies/charts.ts';
import { destructive, disruptive, kubectl, safe } from '../../remedies/commands.ts';
import { checkReady } from '../../remedies/controller.ts';
import { called } from '../../remedies/objects.ts';

/**
 * 1.1 to 1.5 list the NodePools at start, and exit with one plain line if any has the annotation. They do not look
 * again while they run. From 1.6 the check is gone.
 */
export const kubeletCompatAnnotation = defineRule({
  id: 'kubelet-compat-annotation',
  summary: 'A NodePool still keeps its kubelet settings in the v1beta1 annotation, which 1.1 and later do not support.',
  confirm: `A NodePool, read at v1, has the annotation ${ANNOTATION}.`,
  example: {
    line: `The kubelet compatibility annotation, ${ANNOTATION}, is not supported on Karpenter v1.1+. The following NodePools still have the compatibility annotation: default`,
  },
  severity: 'critical',
  grace: 0,
  quiet: minutes(20),
  fields: ['pools'],
  signatures: [
    {
      phrase: 'kubelet compatibility annotation',
      pattern: /annotation(?:[\s\S]{0,400}: (?<pools>[a-z0-9][a-z0-9., -]{0,250}))?/,
      logged: 'bare',
    },
  ],
  references: ['https://karpenter.sh/v1.0/upgrading/v1-migration/'],
  needs: ['release', 'nodePools'],

  ruledOut: ({ version }) => (within(version, '<1.1.0') ? `${version} honours the annotation` : undefined),

  check({ release, nodePools, logMatches }, context) {
    const pools = nodePools.filter(({ metadata }) => ANNOTATION in metadata.annotations);
    if (pools.length === 0) return pass('no NodePool has the annotation');
    const exits = within(release.version, '<1.6.0');
    const stopped = exits && (logMatches.length > 0 || readyReplicas(context) === 0);
    return fail({
      subject: 'kubelet annotation',
      confidence: stopped || !exits ? 'confirmed' : 'latent',
      severity: stopped ? 'critical' : 'warning',
      objects: pools.map(({ metadata }) => refTo('NodePool', metadata)),
      evidence: [`${called('NodePool', pools.map(nameOf))} has the annotation.`],
      logMatches,
      links: { scope: [], explains: stopped },
      facts: { pools: pools.map(nameOf), exits },
    });
  },

  suspect(logMatches) {
    const pools = fieldValues(logMatches, 'pools').flatMap((names) =>
      names.split(/[, ]+/).filter((name) => /^[a-z0-9]/.test(name)),
    );
    return [{ subject: 'kubelet annotation', logMatches, facts: { pools, exits: true } }];
  },

  describe: ({ pools, exits }: { pools: string[]; exits: boolean }, context) => ({
    title: `${called('NodePool', pools)} has kubelet settings that ${productName(context)} ${exits ? 'refuses to start with' : 'ignores'}`,
    cause: `In v1 the settings belong in the EC2NodeClass. 1.0 carried them over in the annotation ${ANNOTATION}.`,
    impact: exits
      ? 'Releases 1.1 to 1.5 exit at startup, so nodes neither launch nor terminate.'
      : 'New nodes start without those settings.',
    remedy: [...moveSettings(pools, context), checkReady(context)],
    avoid: ['Do not remove the annotation first: the settings are lost, and the nodes drift.'],
  }),

  describeBeforeUpgrade: ({ pools }, { today, from }) => ({
    remedy: [...onceOnV1(from), ...moveSettings(pools, today)],
  }),
});

const moveSettings = (pools: string[], context: AuditContext): Step[] => [
  safe(
    'See the settings.',
    kubectl(
      context,
    )`get ${['nodepools.v1.karpenter.sh', ...pools]} -o ${`jsonpath={..annotations.${ANNOTATION.replaceAll('.', '\\.')}}`}`,
  ),
  disruptive(
    'Copy them to spec.kubelet of the EC2NodeClass, with one class for each different set, and move the manifests to v1. Nodes may drift.',
  ),
  ...(pools.length > 0
    ? [
        destructive(
          'Remove the annotation.',
          kubectl(context)`annotate nodepools.v1.karpenter.sh ${pools} ${ANNOTATION}-`,
          'the EC2NodeClass now has the same settings',
        ),
      ]
    : [safe('Then remove the annotation.')]),
];
