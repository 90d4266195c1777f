/** Steps that let karpwatch reach and read a cluster. */
import type { Step } from '../../findings/finding.ts';
import type { Unread } from '../../snapshot/read.ts';
import { ALL_KINDS, resourceOf } from '../../snapshot/state.ts';
import { unique } from '../../text.ts';
import type { Scene } from '../rule.ts';
import { disruptive, kubectl, safe, sh } from './commands.ts';

/** The Kubernetes group that infra/rbac.yaml binds. */
export const READER_GROUP = 'karpwatch';

const READ_CHECK = 'Check that the group may read: this prints yes. The next audit then closes this finding.';

export function grantReads(scene: Scene): Step[] {
  const apply = kubectl(scene)`apply -f infra/rbac.yaml`;
  const kinds = unique(ALL_KINDS.map(resourceOf)).join(', ');
  if (scene.origin.type !== 'eks') {
    return [
      safe(
        `Have a cluster admin grant your user read access to ${kinds}. karpwatch's infra/rbac.yaml grants just that to the group ${READER_GROUP}.`,
        apply,
      ),
      safe('Check that this prints yes.', kubectl(scene)`auth can-i list deployments.apps -A`),
    ];
  }
  return [
    safe(
      `From karpwatch's folder, apply its read-only RBAC for the group ${READER_GROUP}. It grants no Secret and no write.`,
      apply,
    ),
    safe(READ_CHECK, kubectl(scene)`auth can-i list deployments.apps -A --as karpwatch --as-group ${READER_GROUP}`),
  ];
}

export function explainLockout({ reason }: Unread, { origin }: Scene): string {
  const caller = origin.type === 'eks' ? (origin.principal ?? 'your AWS identity') : 'your kubeconfig user';
  if (reason === 'unauthorized') return `The cluster does not accept the sign-in of ${caller}.`;
  if (reason === 'denied') return `The cluster knows ${caller}, but lets it read nothing.`;
  if (reason === 'unreachable') return "The cluster's API endpoint does not answer from where karpwatch runs.";
  return 'The cluster could not be signed in to or read.';
}

export function regainAccess({ reason }: Unread, scene: Scene): Step[] {
  const { origin } = scene;
  if (origin.type !== 'eks') {
    if (reason === 'denied') return grantReads(scene);
    const action =
      reason === 'unauthorized'
        ? 'Renew the credentials of this context'
        : 'Open the network path to the server (VPN, proxy, firewall)';
    return [safe(`${action}, until this answers.`, kubectl(scene)`get deployments -A`)];
  }

  const { name, region } = origin.cluster;
  const { principal } = origin;
  if (reason !== 'unauthorized' && reason !== 'denied') {
    const opening = principal
      ? "karpwatch's Lambda has no fixed address, so open the public endpoint to 0.0.0.0/0. If that is not acceptable, leave it closed and run karpwatch audit from inside the VPC."
      : "Open port 443 to this machine: add its address to publicAccessCidrs, or for a private endpoint join the VPC and admit it in the cluster's security group.";
    return [
      safe(
        'See who may reach the endpoint.',
        sh`aws eks describe-cluster --name ${name} --region ${region} --query cluster.resourcesVpcConfig`,
      ),
      reason === 'unreachable' ? disruptive(opening) : safe('Mend what the error in the evidence names.'),
      safe('Check that the next audit closes this finding.'),
    ];
  }
  const verb = reason === 'unauthorized' ? 'create' : 'update';
  const entry = principal
    ? safe(
        `Map the role to the group ${READER_GROUP}. A cluster in CONFIG_MAP mode takes a mapRoles row in aws-auth instead.`,
        sh`aws eks ${verb}-access-entry --cluster-name ${name} --region ${region} --principal-arn ${principal} --kubernetes-groups ${READER_GROUP}`,
      )
    : safe(
        `Have a cluster admin give your IAM role an access entry with the Kubernetes group ${READER_GROUP}.`,
        'aws sts get-caller-identity',
      );
  return [entry, ...grantReads(scene)];
}
