/** The test bed's programs, and the two that only the lab needs. */
import { ENVIRONMENTS } from '../support/servers/install.ts';

export const LAB_ENVIRONMENTS = {
  ...ENVIRONMENTS,
  helm: ['kubernetes-helm=3.19.0'],
  '1.23.6': ['kubernetes-server=1.23.6', 'kubernetes-client=1.23.6'],
};
