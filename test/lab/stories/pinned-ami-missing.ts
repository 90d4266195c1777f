import { IMAGE_ID } from '../aws/catalog.ts';

const pin = (id) => (lab) => lab.patchNodeClass({ amiFamily: 'AL2023', amiSelectorTerms: [{ id }] });

export const story = {
  release: '1.14.0',
  cause: 'The EC2NodeClass is pinned to an AMI that does not exist.',
  rule: 'ami-unresolved',
  prepare: pin(IMAGE_ID),
  fault: pin('ami-0fedcba9876543210'),
  fix: pin(IMAGE_ID),
};
