import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { readyEndpoints } from '../../engine/state-checks.ts';
import type { Signature } from '../../matching/classifier.ts';
import { disruptive } from '../../remedies/commands.ts';
import { reinstall, setValues } from '../../remedies/controller.ts';
import { KARPENTER_CALL } from './admission.ts';

const failing = (phrase: string, mode: string): Signature => ({
  phrase,
  pattern: RegExp(KARPENTER_CALL + phrase),
  means: { mode },
});

const CAUSES: Record<string, string> = {
  timeout: "The API server's calls time out: a security group, a NetworkPolicy or a mesh sidecar drops them.",
  refused: "The pod refuses the connection: nothing listens on the webhook's port.",
  address:
    "The API server rejects the pod's address. That happens with an overlay network, whose addresses are outside the VPC.",
};

/**
 * The API server returns this to each caller whose request needs the webhook. The controller logs it for its own
 * writes and lists, at each retry, and has nothing to log while it makes none.
 */
export const webhookUnreachable = defineErrorRule({
  id: 'webhook-unreachable',
  summary: "The API server cannot open a connection to Karpenter's webhook.",
  confirm: "The Service's endpoints are ready, and calls still fail.",
  example:
    'failed calling webhook "validation.webhook.karpenter.sh": failed to call webhook: Post "https://karpenter.kube-system.svc:8443/?timeout=10s": context deadline exceeded',
  severity: 'critical',
  // A rollout refuses a few calls.
  grace: minutes(5),
  subject: 'webhook network path',
  fields: ['webhook', 'mode'],
  alarmOn: ['failed calling webhook'],
  signatures: [
    failing('context deadline exceeded', 'timeout'),
    failing('Timeout exceeded', 'timeout'),
    failing('i/o timeout', 'timeout'),
    failing('connection refused', 'refused'),
    failing('Address is not allowed', 'address'),
  ],
  fieldsOf: () => ({}),
  explainedBy: ['controller-unavailable', 'webhook-no-endpoints', 'webhook-service-missing', 'webhook-stale-admission'],
  supportedBy: (_, context) =>
    readyEndpoints(context)
      ? "The controller's Service has ready endpoints, so the problem is the network path to them."
      : undefined,

  describe: ({ mode: [mode = 'timeout'] = [] }, context) => ({
    title: "The API server cannot reach Karpenter's webhook",
    cause: CAUSES[mode] ?? '',
    impact: "Requests for Karpenter's objects that need the webhook fail, so nodes may neither launch nor terminate.",
    remedy:
      mode === 'timeout'
        ? [
            disruptive(
              "Allow TCP 8443, or your webhook.port, from the cluster's security group to the controller's nodes. Exempt that port from any NetworkPolicy or mesh on its pods.",
            ),
          ]
        : mode === 'address'
          ? setValues(context, "Run the controller on its node's network.", { hostNetwork: true })
          : reinstall(context, 'Make the Service and the container agree on the port.'),
    avoid: ['Do not switch off conversion as a workaround: NodeClaims then lose nodeClassRef.group.'],
  }),
});
