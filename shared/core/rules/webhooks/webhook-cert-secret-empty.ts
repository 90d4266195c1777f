import { latest, minutes, readableTime } from '../../../base/time.ts';
import { type AuditContext, installOf } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, notApplicable, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import type { ObjectRef, Step } from '../../findings/finding.ts';
import type { Install } from '../../karpenter/install.ts';
import { isGitOps } from '../../karpenter/owner.ts';
import type { Release } from '../../karpenter/webhooks.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { NAME } from '../../matching/record-fields.ts';
import { bundleExpiry } from '../../model/certificate.ts';
import { conversionClient, lastWriteTo, nameOf } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { sourceOf, toolName } from '../../remedies/charts.ts';
import { disruptive, kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';
import { configRef, karpenterConfigs } from './admission.ts';

const SUBJECT = 'webhook certificate';

interface Facts {
  secret?: string;
  /** The objects whose caBundle is not valid. */
  untrusted: ObjectRef[];
}

/**
 * Knative logs an error for each webhook while the Secret has no CA, at least every 1,000 seconds. A healthy first
 * start logs a few. They stop when the controller has filled the Secret.
 */
export const webhookCertSecretEmpty = defineRule({
  id: 'webhook-cert-secret-empty',
  summary: "Karpenter's webhooks have no valid certificate, so the API server cannot call them.",
  confirm:
    "The error goes on for ten minutes after a start, and a caBundle in Karpenter's webhook configurations or CRDs is empty or expired.",
  example: { line: 'secret "karpenter-cert" is missing "ca-cert.pem" key' },
  severity: 'critical',
  // The Secret starts empty, so every start logs a burst of these errors.
  grace: minutes(10),
  // The reconciler backs off to 1,000 seconds between tries.
  quiet: minutes(20),
  fields: ['secret'],
  alarmOn: ['ca-cert.pem', 'no certificates configured'],
  signatures: [
    { phrase: 'ca-cert.pem', pattern: RegExp(`secret "(?<secret>${NAME})" is missing "ca-cert\\.pem" key`) },
    { phrase: 'no certificates configured', logged: 'bare' },
    { phrase: 'Error fetching secret', pattern: RegExp(`secret "(?<secret>${NAME}-cert)" not found`) },
  ],
  explainedBy: ['webhook-config-missing'],
  references: [upstreamIssue(2902)],
  needs: ['install', 'release', 'validatingWebhooks', 'mutatingWebhooks'],

  ruledOut: ({ version, hasWebhookServer }) => (hasWebhookServer ? undefined : `${version} has no webhooks`),

  check({ install, release, logMatches }, context) {
    if (install.webhooks === 'off') return notApplicable('webhooks are off');
    if (install.webhooks === 'unknown') return cannotTell('DISABLE_WEBHOOK is set from a ConfigMap or Secret');
    const callers = callersOf(install, release, context);
    if (callers.length === 0) {
      const sure = context.state.crds.ok && logMatches.length === 0;
      return sure ? notApplicable('nothing calls the webhooks') : cannotTell('no object has a caBundle to check');
    }
    const broken = callers.flatMap(({ ref, caBundle, writtenAt }) => {
      const expiry = caBundle ? bundleExpiry(caBundle) : undefined;
      if (expiry !== undefined && expiry > context.at) return [];
      const problem =
        expiry === undefined
          ? `has ${caBundle ? 'an unreadable' : 'no'} caBundle`
          : `has a caBundle that expired at ${readableTime(expiry)}`;
      return [{ ref, problem, since: expiry ?? writtenAt }];
    });
    if (broken.length === 0) return pass('every caBundle is valid');
    const untrusted = broken.map(({ ref }) => ref);
    return fail({
      subject: SUBJECT,
      confidence: 'confirmed',
      // A CRD whose objects are all stored in one version may never call its webhook.
      severity: untrusted.every(({ kind }) => kind === 'CustomResourceDefinition') ? 'warning' : 'critical',
      since: latest([install.startedAt, ...broken.map(({ since }) => since)]),
      objects: untrusted,
      evidence: broken.map(({ ref, problem }) => `${ref.kind} ${ref.name} ${problem}.`),
      logMatches,
      facts: { secret: `${install.service}-cert`, untrusted },
    });
  },

  suspect: (logMatches) => [
    {
      subject: SUBJECT,
      severity: 'warning',
      logMatches,
      facts: { secret: fieldValues(logMatches, 'secret')[0], untrusted: [] },
    },
  ],

  describe: (facts: Facts, context) => ({
    title: "Karpenter's webhooks have no valid certificate",
    cause:
      `The controller writes a certificate to the Secret ${facts.secret ?? 'named after its Service'} and copies the CA to each caBundle. That has not happened: ` +
      'the Secret is empty or gone, or something keeps resetting it. Every release with webhooks can do this; 1.1.0 removed them.',
    impact: "The API server cannot call the webhooks, so requests for Karpenter's objects that need one fail.",
    remedy: remedy(facts, context),
    avoid: [
      'Do not delete the Secret: the controller fills it, but never creates it.',
      'Do not switch off the webhooks while the CRDs use conversion, or below Kubernetes 1.25.',
    ],
  }),
});

interface Caller {
  ref: ObjectRef;
  caBundle?: string;
  writtenAt?: number;
}

/** The objects whose caBundle this controller maintains. Another rule covers leftover configurations. */
function callersOf(install: Install, release: Release, { state }: AuditContext): Caller[] {
  const admission = karpenterConfigs(state)
    .filter((config) => release.admissionWebhooks.includes(nameOf(config)))
    .map(({ metadata, webhooks }) => ({
      ref: configRef(metadata.name),
      caBundle: webhooks[0]?.clientConfig.caBundle,
      writtenAt: lastWriteTo(metadata),
    }));
  const conversion = itemsIfRead(state.crds).flatMap((crd) => {
    const { service, caBundle } = conversionClient(crd) ?? {};
    if (!release.converts || service?.name !== install.service || service.namespace !== install.namespace) return [];
    return [{ ref: refTo('CustomResourceDefinition', crd.metadata), caBundle, writtenAt: lastWriteTo(crd.metadata) }];
  });
  return [...admission, ...conversion];
}

function remedy({ secret, untrusted: [sample] }: Facts, context: AuditContext): Step[] {
  const install = installOf(context);
  if (!install || !secret) {
    return [
      locateKarpenter(context),
      disruptive(
        `Check that the Secret ${secret ?? 'SERVICE-cert'} exists in that namespace, create it empty if not, and restart the Deployment with kubectl rollout restart.`,
      ),
      safe('Check that the error has stopped, two minutes after the restart.'),
    ];
  }
  const { namespace, deployment, owner } = install;
  const inGit = isGitOps(owner)
    ? [
        safe(
          `In ${sourceOf(owner)}, ignore differences in the Secret's data and in each caBundle. Until then the restart is a stopgap, which ${toolName(owner)} may revert.`,
        ),
      ]
    : [];
  const field = sample?.kind === 'CustomResourceDefinition' ? '.spec.conversion.webhook' : '.webhooks[0]';
  const rolledOut = kubectl(context)`rollout status deployment ${deployment} -n ${namespace} --timeout=3m`;
  const shown =
    sample &&
    kubectl(context)`get ${sample.kind.toLowerCase()} ${sample.name} -o ${`jsonpath={${field}.clientConfig.caBundle}`}`;
  return [
    safe(
      'Create the Secret, empty, if it is missing.',
      `${kubectl(context)`get secret ${secret} -n ${namespace} -o name`} || ${kubectl(context)`create secret generic ${secret} -n ${namespace}`}`,
    ),
    disruptive(
      'Restart the controller, which fills it. Running nodes stay.',
      kubectl(context)`rollout restart deployment ${deployment} -n ${namespace}`,
    ),
    ...inGit,
    shown
      ? safe(
          'Once the new pods are ready, check that this prints a date in the future.',
          `${shown} | base64 -d | openssl x509 -noout -enddate`,
        )
      : safe('Check that the new pods become ready, and that the error stops.', rolledOut),
  ];
}
