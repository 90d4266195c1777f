import { certificate } from '../../../support/certificates.ts';
import { dumpedCrds } from '../../../support/crds.ts';
import { repeated } from '../../../support/log-lines.ts';
import { controller, conversionTo, NOW } from '../../../support/objects.ts';
import { testRule } from '../../../support/rule-tester.ts';

const { caBundle } = await certificate('karpenter', NOW);
const onV1 = (...objects) => [...controller('1.0.8'), ...dumpedCrds('1.0.2', conversionTo({ caBundle })), ...objects];
const unconfigured = repeated(`custom resource "nodeclaims.karpenter.sh" isn't configured for webhook conversion`);

testRule('conversion-misconfigured', {
  finds: {
    'a CRD without conversion under a controller with it': {
      objects: [...controller('1.0.8'), ...dumpedCrds('1.0.2')],
      log: unconfigured,
      runs: ['karpenter-crd --version 1.0.14'],
    },
    'objects at v1beta1 with nothing to convert them': {
      objects: [...controller('1.0.8', { webhooks: false }), ...dumpedCrds('1.0.2', undefined, ['v1beta1', 'v1'])],
      confidence: 'latent',
    },
    'a rejected conversion': {
      log: repeated(
        'conversion webhook for karpenter.sh/v1beta1, Kind=NodePool failed: the server rejected our request for an unknown reason',
      ),
      confidence: 'suspected',
    },
  },
  spares: { 'CRDs that have since got their conversion': { objects: onV1(), log: unconfigured } },
});
