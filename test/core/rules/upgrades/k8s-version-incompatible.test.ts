import { describe, expect, test } from 'vitest';
import { assess } from '../../../../shared/core/engine/engine.ts';
import { ruleSetFor } from '../../../../shared/core/rules/rule-set.ts';
import { liveState } from '../../../support/audits.ts';
import { crashLog, repeated } from '../../../support/log-lines.ts';
import { controller } from '../../../support/objects.ts';
import { contextOf, testRule } from '../../../support/rule-tester.ts';

const incompatible = repeated('karpenter is not compatible with kubernetes version (version=1.34)');

testRule('k8s-version-incompatible', {
  finds: {
    'the nearest release that supports it': {
      objects: controller('1.5.0'),
      kubernetes: 'v1.34.1-eks-1',
      log: incompatible,
      severity: 'warning',
      says: ['1.26 to 1.33'],
      runs: ['--version 1.6.'],
    },
    'no shortcut past 1.0': {
      objects: controller('0.37.0'),
      kubernetes: 'v1.34.1',
      confidence: 'latent',
      neverRuns: ['helm'],
    },
    'a panic as critical': {
      log: crashLog('panic: validating kubernetes version, karpenter version is not compatible with K8s version 1.32'),
      confidence: 'suspected',
      severity: 'critical',
    },
  },
  spares: {
    'the newest minor that it accepts': { objects: controller('1.5.0'), kubernetes: 'v1.33.9', log: incompatible },
    'a release newer than the table': {
      objects: controller('1.99.0'),
      kubernetes: 'v1.60.0',
      outcome: 'not-applicable',
    },
  },
});

describe('an upgrade of the control plane that has begun', () => {
  async function observed(karpenter, kubernetesVersion, overrides) {
    const context = contextOf(await liveState(controller(karpenter), { kubernetesVersion }), overrides);
    return assess(ruleSetFor(), context, []).find(({ check }) => check.rule === 'k8s-version-incompatible')
      .observations;
  }

  test.for([
    ['1.5.0', '1.33.4', '1.34'],
    ['0.27.0', '1.25.1', '1.26'],
  ])(
    'fires at once for %s on %s going to %s, and is the same finding afterwards',
    async ([karpenter, running, kubernetesTarget]) => {
      const during = await observed(karpenter, running, { kubernetesTarget });
      expect(during).toMatchObject([
        { confidence: 'confirmed', grace: 0, title: expect.stringContaining(`${kubernetesTarget}, which`) },
      ]);
      const past = { open: [{ rule: 'k8s-version-incompatible', subject: during[0].subject, firing: true }] };
      expect(await observed(karpenter, `${kubernetesTarget}.0`, { past })).toMatchObject([
        { subject: during[0].subject },
      ]);
    },
  );

  test('is spared where Karpenter supports the new version', async () => {
    expect(await observed('1.5.0', '1.32.4', { kubernetesTarget: '1.33' })).toEqual([]);
  });
});
