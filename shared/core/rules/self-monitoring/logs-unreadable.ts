import { sh } from '../../../base/shell.ts';
import { minutes, readableTime } from '../../../base/time.ts';
import { type AuditContext, installOf } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, notApplicable, pass, type Verdict } from '../../engine/rule.ts';
import type { FindingText, Step } from '../../findings/finding.ts';
import type { LogWindow } from '../../model/log.ts';
import type { Unread, UnreadReason } from '../../model/read.ts';
import { kubectl, safe } from '../../remedies/commands.ts';

const SET_GROUP =
  "If Karpenter's log goes to another group, set logs.group in karpwatch.yml, tag the cluster with karpwatch:log-group, or pass --log-group. If it goes to another region, set logs.region. If it goes nowhere, install a shipper, such as the amazon-cloudwatch-observability add-on; pods on Fargate need the aws-logging ConfigMap.";

const ADVICE: Partial<Record<UnreadReason, string>> = {
  denied:
    'Allow logs:FilterLogEvents and logs:DescribeLogStreams on the group. A deploy grants them for the usual groups and those in karpwatch.yml, so add any other to logs.allowedGroups, and in a member account to the parameter ExtraLogGroups; a service control policy can still deny it.',
  missing: SET_GROUP,
  silent: `Check that the log shipper runs on the controller's nodes. ${SET_GROUP}`,
};

type Skipped = NonNullable<LogWindow['skipped']>;

export const logsUnreadable = defineRule({
  id: 'logs-unreadable',
  summary: 'Karpenter runs in this cluster, but its log cannot be read, or has more lines than an audit reads.',
  confirm: "The finding's cause names each place that was tried, and why it failed.",
  selfMonitoring: true,
  severity: 'warning',
  grace: 0,
  needs: [],

  check(_, { logs, origin, past, karpenter: { install } }): Verdict<Unread | Skipped> {
    if (logs.ok) {
      const { skipped } = logs.value;
      if (!skipped?.overflow) return pass(skipped ? 'the log was read in part' : 'the log was read');
      // One burst is only noted in the report.
      return fail({
        subject: 'skipped lines',
        confidence: 'confirmed',
        severity: 'info',
        grace: minutes(10),
        facts: skipped,
      });
    }
    if (logs.reason === 'not-given') return notApplicable(logs.detail);
    // The report lists the log as unread, and a person at a terminal needs no more.
    if (origin.type === 'kubeconfig') return notApplicable("the pods' logs are optional");
    if (!install.ok) return cannotTell('the cluster could not be read, and may have no Karpenter');
    if (!install.value) return notApplicable('there is no controller to log anything');
    // An idle controller looks the same as a dead shipper, and not shipping the log may be deliberate.
    const mild = logs.reason === 'silent' || (logs.reason === 'missing' && !past.sawControllerLog);
    return fail({
      subject: 'controller log',
      confidence: 'confirmed',
      severity: mild ? 'info' : 'warning',
      // Throttling is temporary, and the next audit resumes from the cursor.
      grace: logs.reason === 'failed' ? minutes(15) : 0,
      facts: logs,
    });
  },

  describe: (facts: Unread | Skipped, context) => ('why' in facts ? partlyRead(facts) : notRead(facts, context)),
});

const notRead = (failure: Unread, context: AuditContext): FindingText => ({
  title: "karpwatch cannot read Karpenter's log",
  cause: failure.detail,
  impact: "Only the cluster's state is audited. A fault that needs the log to confirm it stays latent.",
  remedy: remedy(failure, context),
  avoid: [],
});

const partlyRead = ({ from, to, why }: Skipped): FindingText => ({
  title: "karpwatch reads only part of Karpenter's log",
  cause: `The log from ${readableTime(from)} to ${readableTime(to)} was read only in part: ${why}.`,
  impact: 'Counts are too low, a rare error may be missed, and no finding resolves because the log has gone quiet.',
  remedy: [
    safe('Fix the error that the controller logs most. Another finding usually names it.'),
    safe('To read more from CloudWatch, raise logs.maxPages in karpwatch.yml. In a busy group, set logs.streamPrefix.'),
    safe('Check that the next audit closes this finding.'),
  ],
  avoid: [],
});

function remedy({ reason, code }: Unread, context: AuditContext): Step[] {
  const { name, region } = context.cluster;
  const advice =
    ADVICE[reason] ??
    'Fix the error shown in the cause. The FilterLogEvents quota is shared by every reader in the account and region.';
  const groups = region
    ? [
        safe(
          "List the log groups whose names contain the cluster's name.",
          sh`aws logs describe-log-groups --region ${region} --log-group-name-pattern ${name} --query ${'logGroups[].logGroupName'}`,
        ),
      ]
    : [];
  const verify = region
    ? [safe('Check that the log is read now.', sh`karpwatch audit --cluster ${name} --region ${region}`)]
    : [];
  const podLogs = safe(
    "Or skip CloudWatch: from karpwatch's folder, let it read the logs of the pods in Karpenter's namespace. That covers every pod there.",
    kubectl(context)`apply -n ${installOf(context)?.namespace ?? 'kube-system'} -f infra/rbac-logs.yaml`,
  );
  return [...groups, safe(advice), ...(code === 'via-relay' ? [] : [podLogs]), ...verify];
}
