import { minutes } from '../../../base/time.ts';
import { cannotTell, defineRule, fail, pass, refTo } from '../../engine/rule.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { type Metadata, nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { KINDS, resourceOf } from '../../model/state.ts';
import { onceOnV1 } from '../../remedies/charts.ts';
import { disruptive, kubectl, safe } from '../../remedies/commands.ts';

const MAX_NAMED = 20;

interface Facts {
  /** In kubectl's form: `nodepools.karpenter.sh/default`. */
  objects: string[];
  version: string;
}

/**
 * The API server returns this error to whoever applies server-side, once for each apply. Karpenter does not log it.
 * The stale entry stays in managedFields until it is removed or replaced.
 */
export const managedFieldsStale = defineRule({
  id: 'managed-fields-stale',
  summary: "An object's managedFields name an API version that its CRD has dropped, so a server-side apply fails.",
  confirm: 'kubectl get -o yaml --show-managed-fields shows an entry whose apiVersion the CRD no longer lists.',
  example: { line: 'request to convert CR to an invalid group/version: karpenter.sh/v1beta1' },
  severity: 'warning',
  grace: 0,
  quiet: minutes(75),
  fields: ['version'],
  signatures: [
    { phrase: 'convert CR to an invalid', pattern: /group\/version: karpenter\.[a-z0-9.]{2,7}\/(?<version>\w{1,20})/ },
  ],
  references: ['https://github.com/kubernetes/kubernetes/issues/111937'],
  needs: ['crds', 'nodePools'],

  check({ crds, logMatches }, { state }) {
    if (!state.showsManagedFields)
      return cannotTell('the dump has no managedFields; take it with --show-managed-fields');
    // Nobody applies a NodeClaim, and any ordinary write clears its entries.
    const stale = (['nodePools', 'nodeClasses'] as const).flatMap((kind) => {
      const crd = crds.find((one) => nameOf(one) === resourceOf(kind));
      const known = crd?.spec.versions.map(({ name }) => `${crd.spec.group}/${name}`);
      return itemsIfRead<{ metadata: Metadata }>(state[kind]).flatMap(({ metadata }) => {
        const entry = metadata.managedFields.find(
          ({ apiVersion }) => apiVersion && known && !known.includes(apiVersion),
        );
        return entry ? [{ kind, metadata, entry }] : [];
      });
    });
    if (stale.length === 0) return pass('every managedFields entry names a version that exists');
    const applied = stale.some(({ metadata }) => metadata.managedFields.some(({ operation }) => operation === 'Apply'));
    return fail({
      subject: 'managedFields',
      confidence: logMatches.length > 0 ? 'confirmed' : 'latent',
      severity: applied || logMatches.length > 0 ? 'warning' : 'info',
      objects: stale.map(({ kind, metadata }) => refTo(KINDS[kind].kind, metadata)),
      evidence: stale.map(
        ({ kind, metadata, entry }) =>
          `${KINDS[kind].kind} ${metadata.name} has an entry from ${entry.manager} at ${entry.apiVersion}.`,
      ),
      logMatches,
      facts: {
        objects: stale.slice(0, MAX_NAMED).map(({ kind, metadata }) => `${resourceOf(kind)}/${metadata.name}`),
        version: stale[0]?.entry.apiVersion?.split('/')[1] ?? '',
      },
    });
  },

  suspect: (logMatches) => [
    {
      subject: 'managedFields',
      logMatches,
      facts: { objects: [], version: fieldValues(logMatches, 'version')[0] ?? '' },
    },
  ],

  describe({ objects, version }: Facts, context) {
    const reset =
      'Reset the field ownership, then apply again. A field later dropped from the manifest may stay on the object.';
    const patch = '{"metadata":{"managedFields":[{}]}}';
    return {
      title: `Server-side apply fails on objects whose managedFields still name ${version}`,
      cause: `To merge an apply, the API server converts the object to each manager's version, and the CRD no longer has ${version}.`,
      impact:
        'Flux, Argo CD or kubectl apply --server-side cannot change these objects. Nodes still launch and terminate.',
      remedy: [
        objects.length > 0
          ? disruptive(reset, kubectl(context)`patch ${objects} --type=merge -p ${patch}`)
          : disruptive(`${reset} A merge patch of ${patch} does it.`),
        safe(
          `Check that no entry names ${version}.`,
          kubectl(
            context,
          )`get nodepools.karpenter.sh,ec2nodeclasses.karpenter.k8s.aws -o ${'custom-columns=NAME:.metadata.name,MANAGED-AT:.metadata.managedFields[*].apiVersion'}`,
        ),
      ],
      avoid: ['Do not delete and recreate a NodePool: that terminates its nodes.'],
    };
  },

  describeBeforeUpgrade: ({ version }, { from, to, remedy }) => ({
    title: `Server-side apply will fail on objects whose managedFields still name ${version}`,
    cause: `To merge an apply, the API server converts the object to each manager's version, and the CRDs of ${to} have no ${version}.`,
    remedy: [...onceOnV1(from), safe(`Move the manifests from ${version} to v1, wherever they are kept.`), ...remedy],
  }),
});
