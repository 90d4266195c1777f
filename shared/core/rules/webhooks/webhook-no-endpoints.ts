import { minutes } from '../../../base/time.ts';
import { installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { readyEndpoints } from '../../engine/state-checks.ts';
import { NAME } from '../../matching/record-fields.ts';
import { kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';
import { checkReady } from '../../remedies/controller.ts';
import { KARPENTER_CALL } from './admission.ts';

/**
 * The API server returns this to each caller while the Service has no ready pod, so it shows only when something
 * writes or converts Karpenter's objects. It stops when a pod is ready.
 */
export const webhookNoEndpoints = defineErrorRule({
  id: 'webhook-no-endpoints',
  summary: 'The API server has no ready Karpenter pod to send webhook calls to.',
  confirm: "The EndpointSlices of Karpenter's Service have no ready address, and its pods are Pending or crashing.",
  example:
    'failed calling webhook "validation.webhook.karpenter.sh": failed to call webhook: Post "https://karpenter.kube-system.svc:8443/?timeout=10s": no endpoints available for service "karpenter"',
  severity: 'critical',
  // It is normal during an install or a rollout.
  grace: minutes(5),
  subject: 'webhook endpoints',
  fields: ['webhook', 'service'],
  alarmOn: ['failed calling webhook'],
  signatures: [
    {
      phrase: 'no endpoints available for service',
      pattern: RegExp(`${KARPENTER_CALL}no endpoints available for service "(?<service>${NAME})"`),
      logged: 'bare',
    },
  ],
  fieldsOf: () => ({}),
  explainedBy: ['controller-unavailable', 'webhook-service-missing', 'webhook-stale-admission'],
  refutedBy: (_, context) => (readyEndpoints(context) ? "the controller's Service has ready endpoints" : undefined),
  confirmedBy: (_, context) =>
    readyEndpoints(context) === 0 ? "The controller's Service has no ready endpoint." : undefined,

  describe({ service: [service = 'karpenter'] = [] }, context) {
    const install = installOf(context);
    return {
      title: `The Service ${service} has no ready pod to answer Karpenter's webhooks`,
      cause: "No controller pod is ready, or the Service's selector matches none of them.",
      impact: "Requests for Karpenter's objects that need a webhook fail.",
      remedy: [
        install
          ? safe(
              'See why the pods are not ready, and fix that.',
              kubectl(context)`describe pods -n ${install.namespace} -l ${install.selector}`,
            )
          : locateKarpenter(context),
      ],
      avoid: ['Do not delete the webhook configurations or switch off conversion: the problem is the pods.'],
      verify: checkReady(context),
    };
  },
});
