import { manifestsFor } from '../manifests.ts';

export const story = {
  release: '0.37.0',
  cause:
    "A NodePool that was applied server-side at v1beta1 is now applied at v1, which makes 1.0.1's conversion webhook panic.",
  rule: 'conversion-panic',
  async fault(lab) {
    await lab.install('1.0.1', { webhook: true });
    await lab.untilControllerReady();
    lab.every(1, () => lab.kubernetes.apply(manifestsFor('1.0.1').nodePool, 'kustomize-controller'));
  },
  fix: (lab) => lab.install('1.0.4', { webhook: true }),
};
