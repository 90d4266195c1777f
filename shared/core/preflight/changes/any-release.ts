/** What can go wrong with the charts, whichever release they go to. */

import { listed } from '../../../base/text.ts';
import { lineOf, minorOf, newestPatch, within } from '../../karpenter/releases.ts';
import { BAD_RELEASES, STOPS } from '../../karpenter/upgrades.ts';
import { type Crd, type FieldTree, nameOf } from '../../model/objects.ts';
import { resourceOf } from '../../model/state.ts';
import { matchCrds, stopAt } from '../../remedies/charts.ts';
import { destructive, kubectl, safe } from '../../remedies/commands.ts';
import { configRef, configResource, karpenterConfigs } from '../../rules/webhooks/admission.ts';
import { crosses, type Hop } from '../path.ts';
import { droppedWebhooks } from '../projection.ts';
import { crdsFollow, crdsSurelyStay } from '../today.ts';
import { type Change, defineChange, refsTo } from './change.ts';

const movesKarpenter = ({ moves }: Hop): boolean => moves === 'karpenter';

const badRelease = defineChange({
  id: 'release-known-bad',
  at: movesKarpenter,
  blocks: true,
  needs: [],
  effect(_, __, { to: { karpenter, kubernetes } }) {
    const bad = BAD_RELEASES[karpenter];
    if (!bad) return undefined;
    return {
      title: `Karpenter ${karpenter} ${bad.fault}`,
      cause: "Karpenter's upgrade guide warns against this release.",
      onlyWarns: Boolean(bad.fromKubernetes && kubernetes && minorOf(kubernetes) < minorOf(bad.fromKubernetes)),
      remedy: [safe(`Make ${newestPatch(karpenter)} the target instead.`)],
    };
  },
});

/** The fallback for when the objects that would show a skipped stop are unread or absent. */
const stopSkipped = defineChange({
  id: 'mandatory-stop',
  at: movesKarpenter,
  blocks: true,
  explainedBy: ['alpha-objects-left', 'crd-stored-version'],
  needs: [],
  effect(_, today, hop) {
    const { version } = today.karpenter.release;
    const skipped = STOPS.find(({ gate, from }) => crosses(hop, gate) && within(version, `<${from}`));
    if (!skipped) return undefined;
    return {
      title: `Karpenter ${version} cannot go straight to ${hop.to.karpenter}`,
      cause: `Karpenter supports an upgrade to ${lineOf(skipped.gate)} or later only from ${lineOf(skipped.from)} or later.`,
      remedy: stopAt(today, skipped.stop(version), 'and run preflight again there'),
    };
  },
});

/** Fields that show how old a CRD is. Without the first, Karpenter launches nothing. */
const CRD_FIELDS = [
  { since: '0.37.0', kind: 'nodeClasses', path: 'status.conditions', required: true },
  { since: '0.34.0', kind: 'nodePools', path: 'spec.disruption.budgets' },
  { since: '1.3.0', kind: 'nodeClasses', path: 'spec.capacityReservationSelectorTerms' },
  { since: '1.8.0', kind: 'nodePools', path: 'spec.replicas' },
] as const;

function lacks(tree: FieldTree | undefined, [field, ...rest]: string[]): boolean {
  if (!tree?.properties || !field || tree['x-kubernetes-preserve-unknown-fields']) return false;
  return field in tree.properties ? lacks(tree.properties[field], rest) : true;
}

const missingFields = (crds: Crd[], version: string): (typeof CRD_FIELDS)[number][] =>
  CRD_FIELDS.filter(({ since, kind, path }) => {
    const stored = crds.find((crd) => nameOf(crd) === resourceOf(kind))?.spec.versions.find(({ storage }) => storage);
    return within(version, `>=${since}`) && lacks(stored?.schema?.openAPIV3Schema, path.split('.'));
  });

const crdsBehind = defineChange({
  id: 'crds-behind',
  at: movesKarpenter,
  blocks: true,
  explainedBy: ['crd-missing'],
  needs: ['crds'],
  effect({ crds }, today, { to }) {
    const { version } = today.karpenter.release;
    const behind = missingFields(crds, version).length > 0;
    if (crdsFollow(today) && !behind) return undefined;
    const missing = missingFields(crds, to.karpenter);
    const required = missing.some((field) => 'required' in field);
    const lack = `They lack ${listed(missing.map(({ kind, path }) => `${path} in ${resourceOf(kind)}`))}.`;
    return {
      title: behind
        ? `The CRDs are older than Karpenter ${version}`
        : 'Nothing upgrades the CRDs along with the controller',
      cause: [
        crdsFollow(today) ? '' : "Helm installs the main chart's CRDs only once, and by default so does Flux.",
        missing.length > 0 ? lack : '',
        required ? 'Without status.conditions no EC2NodeClass becomes ready, and no node is launched.' : '',
      ]
        .filter(Boolean)
        .join(' '),
      objects: refsTo('CustomResourceDefinition', crds),
      onlyWarns: !required || !(behind || crdsSurelyStay(today)),
      remedy: behind
        ? matchCrds(today, `Install the CRDs of ${version}.`)
        : required
          ? matchCrds(today, 'Move the CRDs to the karpenter-crd chart, and upgrade it at each step.')
          : [safe('At each step, upgrade the CRDs too, from the karpenter-crd chart.')],
    };
  },
});

const webhooksDropped = defineChange({
  id: 'admission-webhooks-dropped',
  at: movesKarpenter,
  explainedBy: ['webhook-stale-admission'],
  needs: ['install'],
  effect(_, today, { to }) {
    const dropped = droppedWebhooks(today, to.karpenter);
    // Helm marks what it has installed, and removes what a later chart leaves out.
    const names = karpenterConfigs(today.state)
      .filter(
        ({ metadata }) => dropped.includes(metadata.name) && !('meta.helm.sh/release-name' in metadata.annotations),
      )
      .map(nameOf);
    return {
      title: 'Admission webhooks must be pruned, or they will refuse writes',
      cause: `${to.karpenter} does not serve them. helm upgrade removes them; kubectl apply, and a GitOps sync without pruning, do not.`,
      objects: names.map(configRef),
      remedy: [
        destructive(
          'Delete any that remain.',
          kubectl(today)`delete ${names.map(configResource)} --ignore-not-found`,
          `${to.karpenter} is now running`,
        ),
      ],
    };
  },
});

export const ANY_RELEASE: Change[] = [badRelease, stopSkipped, crdsBehind, webhooksDropped];
