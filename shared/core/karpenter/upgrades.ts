/** What Karpenter's upgrade guides and sample IAM policies say of each release. */
import { newestPatch, within } from './releases.ts';

export const UPGRADE_GUIDE = 'https://karpenter.sh/docs/upgrading/upgrade-guide/';
export const BETA_MIGRATION = 'https://karpenter.sh/v1.0/upgrading/v1beta1-migration/';
export const V1_MIGRATION = 'https://karpenter.sh/v1.0/upgrading/v1-migration/';

export const KUBELET_ANNOTATION = 'compatibility.karpenter.sh/v1beta1-kubelet-conversion';

export const BETA_STOP = newestPatch('0.32.0');
export const V1_STOP = newestPatch('1.0.0');

/** The release from which to go to 1.0. Any of 0.33 to 0.37 will do, at its newest patch. */
export const lastBetaStop = (version: string): string => newestPatch(within(version, '<0.33.0') ? '0.37.0' : version);

/** To upgrade to `gate` or beyond, a cluster must run at least `from`, and should stop at `stop` first. */
export const STOPS: { gate: string; from: string; stop(running: string): string; reason: string }[] = [
  {
    gate: '0.33.0',
    from: '0.32.0',
    stop: () => BETA_STOP,
    reason: 'Only 0.32 serves both the alpha kinds and v1beta1, so Provisioners become NodePools here.',
  },
  {
    gate: '1.0.0',
    from: '0.33.0',
    stop: lastBetaStop,
    reason:
      '1.0 can be rolled back only to the newest patch of a minor version, which also brings working conversion to v1.',
  },
  {
    gate: '1.1.0',
    from: '1.0.0',
    stop: () => V1_STOP,
    reason: 'Only 1.0 rewrites the objects stored at v1beta1, which 1.1 cannot read.',
  },
];

export const BAD_RELEASES: Partial<Record<string, { fault: string; fromKubernetes?: string }>> = {
  '0.28.0': { fault: 'launches more nodes than it needs on Kubernetes 1.26 and later', fromKubernetes: '1.26' },
  '0.29.1': { fault: 'leaks memory and file descriptors until it is killed' },
  '1.8.4': { fault: 'fails to schedule pods with some topology spread constraints' },
};

/** By the release whose sample controller policy first has them. */
export const IAM_ACTIONS: { since: string; actions: string[]; onlyIf?: string }[] = [
  {
    since: '0.19.0',
    actions: ['sqs:DeleteMessage', 'sqs:GetQueueAttributes', 'sqs:GetQueueUrl', 'sqs:ReceiveMessage'],
    onlyIf: 'an interruption queue is set',
  },
  { since: '0.25.0', actions: ['eks:DescribeCluster'], onlyIf: "the cluster's endpoint is not set" },
  {
    since: '0.32.0',
    actions: [
      'iam:AddRoleToInstanceProfile',
      'iam:CreateInstanceProfile',
      'iam:DeleteInstanceProfile',
      'iam:GetInstanceProfile',
      'iam:RemoveRoleFromInstanceProfile',
      'iam:TagInstanceProfile',
    ],
  },
  { since: '1.3.0', actions: ['ec2:DescribeCapacityReservations'], onlyIf: 'capacity reservations are selected' },
  { since: '1.7.0', actions: ['iam:ListInstanceProfiles'] },
  { since: '1.11.0', actions: ['ec2:DescribePlacementGroups'], onlyIf: 'placement groups are used' },
  { since: '1.12.0', actions: ['ec2:DescribeInstanceStatus'] },
  { since: '1.12.0', actions: ['arc-zonal-shift:GetManagedResource'], onlyIf: 'zonal shift is on' },
];

/** Changes whose effect no read of a cluster can show. */
export const UNSEEN_CHANGES: { since: string; note: string }[] = [
  { since: '0.19.0', note: 'Settings move from variables to the karpenter-global-settings ConfigMap.' },
  { since: '0.28.0', note: 'The Machine CRD must be installed before the controller starts.' },
  { since: '0.29.0', note: 'The metrics Service moves to port 8000, and the webhook to 8443.' },
  { since: '0.32.0', note: 'The IAM policy must allow the karpenter.sh/nodepool tag. A rollback needs 0.31.4.' },
  { since: '0.33.0', note: 'The IAM policy must allow ec2:CreateTags on spot-instances-request.' },
  {
    since: '0.34.0',
    note: "Disruption budgets arrive: by default 10% of a NodePool's nodes can be disrupted at once.",
  },
  { since: '0.35.0', note: 'Chart versions and image tags no longer start with v.' },
  { since: '0.36.0', note: 'A rollback to before 0.32.9, 0.33.4, 0.34.5 or 0.35.4 may drift every node.' },
  {
    since: '1.0.0',
    note: 'The IAM policy must allow the eks:eks-cluster-name tag. Metrics move to port 8080, and many are renamed.',
  },
  { since: '1.1.0', note: 'Manifests at v1beta1 can no longer be applied.' },
  {
    since: '1.2.0',
    note: 'In logs and metrics, the nodeclass.status and nodeclass.termination controllers become nodeclass.',
  },
  {
    since: '1.6.0',
    note: 'Open capacity reservations go unused, and are still billed, unless capacityReservationSelectorTerms selects them.',
  },
  { since: '1.9.0', note: 'The sample IAM policy is split into five. If you attach it, attach them all.' },
  { since: '1.10.0', note: 'Interruptible capacity reservations need one more event type in the EventBridge rules.' },
  { since: '1.14.0', note: 'The CRD chart gains CapacityBuffer.' },
];
