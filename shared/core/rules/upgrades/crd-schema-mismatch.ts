import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { NAME } from '../../matching/record-fields.ts';
import { matchCrds } from '../../remedies/charts.ts';
import { safe } from '../../remedies/commands.ts';
import { called } from '../../remedies/objects.ts';

const KIND = '(?<kind>NodePool|NodeClaim|EC2NodeClass|NodeOverlay|Provisioner|Machine|AWSNodeTemplate)';
const FIELD = String.raw`(?<field>[\w.[\]]{1,200})`;

/**
 * The API server refuses the write, and the controller that made it logs an error at each retry, at least every 1,000
 * seconds. It stops when the object or the CRD is corrected.
 */
export const crdSchemaMismatch = defineErrorRule({
  id: 'crd-schema-mismatch',
  summary: "A Karpenter object does not fit its CRD's schema.",
  confirm:
    "kubectl explain of the field shows that the installed CRD lacks or constrains it. Compare the CRDs' release with the controller's.",
  example: 'EC2NodeClass.karpenter.k8s.aws "default" is invalid: spec.amiSelectorTerms: Required value',
  severity: 'warning',
  grace: minutes(5),
  subject: 'schema',
  groupBy: 'kind',
  fields: ['kind', 'name', 'field'],
  signatures: [
    {
      phrase: ' is invalid: ',
      pattern: RegExp(String.raw`${KIND}(?:\.karpenter\.[a-z0-9.]{2,7})? "(?<name>${NAME})" is invalid: \[?${FIELD}?`),
    },
    { phrase: 'unknown field', pattern: RegExp(`${KIND}[^]{0,300}?unknown field "${FIELD}"`) },
  ],
  fieldsOf: () => ({}),

  describe({ kind: [kind = 'object'] = [], name, field = [] }, context) {
    const manifest = safe(
      `If it is in a manifest of yours, correct ${listed(field, 3) || 'the field'} there to match this release's schema.`,
    );
    const crds = matchCrds(context, 'If the CRDs are older than the controller, upgrade them.');
    return {
      title: `${called(kind, name)} does not fit the CRD's schema${field[0] ? `, at ${field[0]}` : ''}`,
      cause: 'The CRDs, the controller and the manifests are not all from the same release.',
      impact: 'Writes to the object are refused, so Karpenter cannot keep it up to date.',
      remedy: field.some((path) => path.startsWith('spec.')) ? [manifest, ...crds] : crds,
      avoid: ['Do not delete and recreate a NodePool as a workaround: that terminates its nodes.'],
    };
  },
});
