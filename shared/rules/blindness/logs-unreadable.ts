import type { Step } from '../../findings/finding.ts';
import type { Unread, UnreadReason } from '../../snapshot/read.ts';
import { minutes } from '../../time.ts';
import { safe, sh } from '../remedy/commands.ts';
import { cannotTell, defineRule, fail, notApplicable, pass, type Scene } from '../rule.ts';

const SET_GROUP =
  "If Karpenter's log goes to another group, set logs.group in karpwatch.yml, or pass --log-group. If it goes nowhere, install a shipper, such as the amazon-cloudwatch-observability add-on; pods on Fargate need the aws-logging ConfigMap.";

const ADVICE: Partial<Record<UnreadReason, string>> = {
  denied:
    'Allow logs:FilterLogEvents on the group. A deploy grants it for each group in karpwatch.yml; a service control policy can still deny it.',
  missing: SET_GROUP,
  silent: `Check that the log shipper runs on the controller's nodes. ${SET_GROUP}`,
};

export const logsUnreadable = defineRule({
  id: 'logs-unreadable',
  summary: 'Karpenter runs in this cluster, but its log cannot be found or read in CloudWatch.',
  severity: 'warning',
  grace: 0,
  needs: [],

  check(_, { logs, past, karpenter: { install } }) {
    if (logs.ok) return pass('the log was read');
    if (logs.reason === 'not-given') return notApplicable('no log source was named');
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

function remedy({ reason }: Unread, { cluster: { name, region } }: Scene): Step[] {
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
  return [...groups, safe(advice), ...verify];
}
