import { leavesNoInstanceBehind } from '../outcomes.ts';

export const story = {
  release: '0.37.0',
  cause:
    '1.0.2 was installed with conversion off, so the old NodeClaims have no nodeClassRef.group and cannot be deleted.',
  rule: 'nodeclassref-incomplete',
  async fault(lab) {
    await lab.install('1.0.2', { webhook: false });
    await lab.applyManifests();
    await lab.untilControllerReady();
    await lab.kubectl('delete nodeclaims --all --wait=false');
  },
  fix: (lab) => lab.followRemedy('nodeclassref-incomplete'),
  verify: leavesNoInstanceBehind,
};
