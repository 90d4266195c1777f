import type { Step } from '../../findings/finding.ts';
import type { Unread, UnreadReason } from '../../snapshot/read.ts';
import { minutes } from '../../time.ts';
import { NO_POD_LOGS_BY_RELAY } from '../remedy/access.ts';
import { kubectl, safe, sh } from '../remedy/commands.ts';
import { cannotTell, defineRule, fail, installOf, notApplicable, pass, type Scene } from '../rule.ts';

const SET_GROUP =
  "If Karpenter's log goes to another group, set logs.group in karpwatch.yml, tag the cluster with karpwatch:log-group, or pass --log-group. If it goes nowhere, install a shipper, such as the amazon-cloudwatch-observability add-on; pods on Fargate need the aws-logging ConfigMap.";

const ADVICE: Partial<Record<UnreadReason, string>> = {
  denied:
    'Allow logs:FilterLogEvents and logs:DescribeLogStreams on the group. A deploy grants them for the usual groups and those in karpwatch.yml, so add any other to logs.allowedGroups, and in a member account to the parameter ExtraLogGroups; a service control policy can still deny it.',
  missing: SET_GROUP,
  silent: `Check that the log shipper runs on the controller's nodes. ${SET_GROUP}`,
};

export const logsUnreadable = defineRule({
  id: 'logs-unreadable',
  summary: 'Karpenter runs in this cluster, but its log can be read neither in CloudWatch nor from its pods.',
  confirm: "The finding's cause names each place that was tried, and why it gave nothing.",
  aboutSight: true,
  severity: 'warning',
  grace: 0,
  needs: [],

  check(_, { logs, origin, past, karpenter: { install } }) {
    if (logs.ok) return pass('the log was read');
    if (logs.reason === 'not-given') return notApplicable('no log source was named');
    // The report lists the log as unread, and a person at a terminal needs no more.
    if (origin.type === 'kubeconfig') return notApplicable("the pods' logs are optional");
    if (!install.ok) return cannotTell('the cluster could not be read, and may have no Karpenter');
    if (!install.value) return notApplicable('there is no controller to log anything');
    // An idle controller is as silent as a dead shipper, and a log that was never shipped is a choice.
    const mild = logs.reason === 'silent' || (logs.reason === 'missing' && !past.heardController);
    return fail({
      subject: 'controller log',
      confidence: 'confirmed',
      severity: mild ? 'info' : 'warning',
      // Throttling passes, and the cursor waits for it.
      grace: logs.reason === 'failed' ? minutes(15) : 0,
      facts: logs,
    });
  },

  describe: (failure: Unread, scene) => ({
    title: "karpwatch cannot read Karpenter's log",
    cause: failure.detail,
    impact: "Only the cluster's state is audited. A fault that needs the log to confirm it stays latent.",
    remedy: remedy(failure, scene),
    avoid: [],
  }),
});

function remedy({ reason, detail }: Unread, scene: Scene): Step[] {
  const { name, region } = scene.cluster;
  const advice =
    ADVICE[reason] ??
    'Mend what the error names. The FilterLogEvents quota is shared by every reader in the account and region.';
  const groups = region
    ? [
        safe(
          "List the log groups that bear the cluster's name.",
          sh`aws logs describe-log-groups --region ${region} --log-group-name-pattern ${name} --query ${'logGroups[].logGroupName'}`,
        ),
      ]
    : [];
  const verify = region
    ? [safe('Check that the log is read now.', sh`karpwatch audit --cluster ${name} --region ${region}`)]
    : [];
  const podLogs = safe(
    "Or do without CloudWatch: from karpwatch's folder, let it read the logs of the pods in Karpenter's namespace. That covers every pod there.",
    kubectl(scene)`apply -n ${installOf(scene)?.namespace ?? 'kube-system'} -f infra/rbac-logs.yaml`,
  );
  return [...groups, safe(advice), ...(detail.includes(NO_POD_LOGS_BY_RELAY) ? [] : [podLogs]), ...verify];
}
