import type { Home } from '../shared/config/environment.ts';
import type { Config } from '../shared/config/schema.ts';
import { READER_GROUP } from '../shared/rules/remedy/access.ts';
import { sh } from '../shared/rules/remedy/commands.ts';
import { listed } from '../shared/text.ts';

/** The stack's names are fixed, so the account and region give every ARN. */
export function nextSteps({ partition, account, region }: Home, config: Config): string {
  const topics = `arn:${partition}:sns:${region}:${account}:karpwatch`;
  const readerRole = `arn:${partition}:iam::${account}:role/karpwatch-reader-${region}`;
  const regions = config.regions ?? [region];
  const clusterRegion = regions.length === 1 ? (regions[0] ?? region) : 'REGION';
  const slack = config.slack
    ? ''
    : `
3. For Slack, store an incoming webhook's URL, name it in karpwatch.yml, and deploy again:
     ${sh`aws ssm put-parameter --region ${region} --name /karpwatch/slack --type SecureString --value WEBHOOK_URL`}
     echo 'slack: { parameter: /karpwatch/slack }' >> karpwatch.yml
`;
  return `
karpwatch is deployed. Every ${config.sweepMinutes === 1 ? 'minute' : `${config.sweepMinutes} minutes`} it audits the EKS clusters in ${listed(regions, 40)}.

  Fleet topic     ${topics}-fleet
  Cluster topics  ${topics}-${account}-REGION-CLUSTER
  History         s3://karpwatch-history-${account}-${region}/history/

Next:

1. Let it read each cluster:
     ${sh`aws eks create-access-entry --region ${clusterRegion} --cluster-name CLUSTER --principal-arn ${readerRole} --kubernetes-groups ${READER_GROUP}`}
     ${sh`aws eks update-kubeconfig --region ${clusterRegion} --name CLUSTER`} && kubectl apply -f infra/rbac.yaml
   If Karpenter's log does not reach CloudWatch, let it read the pods' logs too:
     kubectl apply -n KARPENTER_NAMESPACE -f infra/rbac-logs.yaml

2. Subscribe to its notices:
     ${sh`aws sns subscribe --region ${region} --topic-arn ${topics}-fleet --protocol email --notification-endpoint YOUR_ADDRESS`}
${slack}`;
}
