import { KubeConfig } from '@kubernetes/client-node/dist/config.js';

/** All that it takes to read an EKS cluster, from a network that reaches it. */
export interface Endpoint {
  server: string;
  /** Base64 PEM. */
  certificateAuthority?: string;
  token: string;
}

export function kubeConfigFor({ server, certificateAuthority, token }: Endpoint): KubeConfig {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(
    { name: 'eks', server, caData: certificateAuthority, skipTLSVerify: false },
    { name: 'karpwatch', token },
  );
  return kubeConfig;
}

export const endpointOf = (kubeConfig: KubeConfig): Endpoint => ({
  server: kubeConfig.getCurrentCluster()?.server ?? '',
  certificateAuthority: kubeConfig.getCurrentCluster()?.caData,
  token: kubeConfig.getCurrentUser()?.token ?? '',
});
