import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { installOf } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { upstreamIssue } from '../../engine/rule.ts';
import { isGitOps } from '../../karpenter/owner.ts';
import { sourceOf } from '../../remedies/charts.ts';
import { safe } from '../../remedies/commands.ts';
import { restart } from '../../remedies/controller.ts';
import { KARPENTER_CALL } from './admission.ts';

/**
 * Each call that the API server refuses to trust leaves one handshake line in the webhook's log, and an x509 error
 * with the caller. Both come only while something writes or converts Karpenter's objects.
 */
export const webhookCertInvalid = defineErrorRule({
  id: 'webhook-cert-invalid',
  summary: "The API server does not trust the certificate that Karpenter's webhook presents.",
  confirm: "The caBundle in the webhook configuration or CRD is not the ca-cert.pem of the controller's Secret.",
  example: 'http: TLS handshake error from 192.0.2.7:41822: remote error: tls: bad certificate',
  severity: 'critical',
  // The caBundle follows a new certificate by a moment.
  grace: minutes(5),
  subject: 'webhook trust',
  fields: ['webhook', 'reason'],
  alarmOn: [],
  signatures: [
    { phrase: 'x509: ', pattern: RegExp(`${KARPENTER_CALL}x509: (?<reason>[a-z ]{1,60})`) },
    {
      phrase: 'remote error: tls: ',
      pattern: /TLS handshake error .{0,80}tls: (?:bad certificate|unrecognized name|unknown certificate)/,
      logged: 'bare',
    },
  ],
  fieldsOf: () => ({}),
  explainedBy: ['webhook-cert-secret-empty', 'webhook-stale-admission', 'webhook-service-missing'],
  references: [upstreamIssue(4709)],
  severityFor: ({ fields, current }) => ({ severity: fields.reason || current ? 'critical' : 'warning' }),

  describe({ webhook }, context) {
    const owner = installOf(context)?.owner;
    return {
      title: `The API server rejects the certificate of ${webhook ? listed(webhook, 2) : "Karpenter's webhook"}`,
      cause:
        'The caBundle no longer matches the certificate, which is renewed every week. Something resets one of them, or the configuration is a leftover that nothing refreshes.',
      impact: "Requests for Karpenter's objects that need the webhook fail.",
      remedy: [
        restart(context, ', which writes every caBundle again'),
        safe(
          `Have ${isGitOps(owner) ? sourceOf(owner) : 'any GitOps tool'} ignore the certificate Secret's data and each caBundle.`,
        ),
      ],
      avoid: ['Do not delete the Secret: the controller fills it, but never creates it.'],
    };
  },
});
