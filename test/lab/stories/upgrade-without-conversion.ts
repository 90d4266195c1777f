import { manifestsFor } from '../manifests.ts';
import { leavesNoInstanceBehind } from '../outcomes.ts';

export const story = {
  release: '0.37.0',
  cause:
    '1.0.2 was installed with conversion off, so the old NodeClaims have no nodeClassRef.group and cannot be deleted.',
  rule: 'nodeclassref-incomplete',
  async fault(lab) {
    await lab.install('1.0.2', { webhook: false });
    // With conversion off, a server-side apply at v1 is refused.
    const { nodeClass, nodePool } = manifestsFor('1.0.2');
    await lab.patchNodeClass(nodeClass.spec);
    await lab.patchNodePool(nodePool.spec);
    await lab.untilControllerReady();
    await lab.kubectl('delete nodeclaims --all --wait=false');
  },
  brokenFor: 10,
  fix: (lab) => lab.followRemedy('nodeclassref-incomplete'),
  fixedFor: 15,
  verify: leavesNoInstanceBehind,
};
