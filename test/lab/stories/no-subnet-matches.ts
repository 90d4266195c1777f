import { DISCOVERY } from '../aws/catalog.ts';

export const story = {
  release: '1.14.0',
  cause: "The EC2NodeClass's subnet selector names a tag value that no subnet has.",
  rule: 'no-subnets',
  fault: (lab) => lab.patchNodeClass({ subnetSelectorTerms: [{ tags: { 'karpenter.sh/discovery': 'staging' } }] }),
  fix: (lab) => lab.patchNodeClass({ subnetSelectorTerms: [{ tags: DISCOVERY }] }),
};
