import { listed } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { type AuditContext, installOf, productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, notApplicable, pass, upstreamIssue } from '../../engine/rule.ts';
import type { Step } from '../../findings/finding.ts';
import type { Install } from '../../karpenter/install.ts';
import { newestPatch, within } from '../../karpenter/releases.ts';
import type { Release } from '../../karpenter/webhooks.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { nameOf } from '../../model/objects.ts';
import { installController } from '../../remedies/charts.ts';
import { kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';
import { reinstall } from '../../remedies/controller.ts';
import type { Values } from '../../remedies/helm.ts';
import { ADMISSION_NAME, configRef, configResource, karpenterConfigs } from './admission.ts';

const SUBJECT = 'missing admission webhooks';

interface Facts {
  names: string[];
  /** The chart's values turn webhooks off, but the chart does not pass that to the binary. */
  switchIgnored: boolean;
}

/**
 * Knative updates its webhook configurations but never creates them. It logs an error for each that is missing, at
 * least every 1,000 seconds, until it exists or webhooks are off.
 */
export const webhookConfigMissing = defineRule({
  id: 'webhook-config-missing',
  summary: 'The running binary expects an admission webhook configuration that its chart did not create.',
  confirm: 'The named configuration does not exist, though the controller runs with webhooks on.',
  example: {
    line: 'error retrieving webhook: mutatingwebhookconfiguration.admissionregistration.k8s.io "defaulting.webhook.karpenter.sh" not found',
  },
  severity: 'warning',
  // Helm creates the configurations a few seconds after the Deployment.
  grace: minutes(5),
  quiet: minutes(20),
  fields: ['name'],
  signatures: [
    {
      phrase: 'error retrieving webhook',
      pattern: RegExp(`error retrieving webhook: \\S{1,100} "(?<name>${ADMISSION_NAME})" not found`),
    },
  ],
  references: [upstreamIssue(3625)],
  needs: ['install', 'release', 'validatingWebhooks', 'mutatingWebhooks'],

  ruledOut: ({ version, admissionWebhooks }) =>
    admissionWebhooks.length > 0 ? undefined : `${version} has no admission webhooks`,

  check({ install, release, logMatches }, { state }) {
    if (install.webhooks === 'off') return notApplicable('webhooks are off');
    if (install.webhooks === 'unknown' && logMatches.length === 0)
      return cannotTell('DISABLE_WEBHOOK is set from a ConfigMap or Secret');
    const present = karpenterConfigs(state).map(nameOf);
    const names = release.admissionWebhooks.filter((name) => !present.includes(name));
    if (names.length === 0) return pass('every expected configuration exists');
    return fail({
      subject: SUBJECT,
      confidence: 'confirmed',
      since: install.startedAt,
      objects: names.map(configRef),
      evidence: [
        `Deployment ${install.namespace}/${install.deployment} runs ${release.version} with webhooks on${install.chartVersion ? `, from a chart labelled ${install.chartVersion}` : ''}.`,
      ],
      logMatches: logMatches.filter(({ fields }) => names.includes(fields.name ?? '')),
      facts: { names, switchIgnored: switchIgnored(install, release) },
    });
  },

  suspect(logMatches) {
    const names = fieldValues(logMatches, 'name');
    return [{ subject: SUBJECT, objects: names.map(configRef), logMatches, facts: { names, switchIgnored: false } }];
  },

  describe: (facts: Facts, context) => ({
    title: `${productName(context)} expects the webhook configuration ${listed(facts.names, 1)}, which does not exist`,
    cause: facts.switchIgnored
      ? `In this release webhook.enabled=false removes ${listed(facts.names)}, but leaves the binary's webhooks on. It is fixed in 0.33.11, 0.34.12, 0.35.11, 0.36.8 and 0.37.6.`
      : `The controller fills in ${listed(facts.names)} but never creates a configuration: its chart does. Either the object was deleted, or the chart ` +
        'and the image are from different releases. That happens when the chart is installed from a git checkout or tag, which pins an older image.',
    impact:
      "The controller keeps logging the error, and Karpenter's objects miss that webhook's validation or defaults.",
    remedy: remedy(facts, context),
    avoid: [
      'Do not create the configuration by hand: a binary that does not serve it then refuses every write.',
      'Do not change only the image tag: a pinned digest overrides it.',
    ],
  }),
});

const switchIgnored = ({ chartHasWebhooks }: Install, { version, webhooksOnByDefault }: Release): boolean =>
  !chartHasWebhooks && webhooksOnByDefault && within(version, '>=0.33.0');

function remedy({ names, switchIgnored }: Facts, context: AuditContext): Step[] {
  const version = context.karpenter.release?.version;
  const install = installOf(context);
  if (switchIgnored && version && install) {
    return [
      ...installController(
        context,
        newestPatch(version),
        `Upgrade to ${newestPatch(version)}, in which webhook.enabled=false works.`,
      ),
      safe(
        'Check that this prints true.',
        kubectl(
          context,
        )`get deployment ${install.deployment} -n ${install.namespace} -o ${'jsonpath={..env[?(@.name=="DISABLE_WEBHOOK")].value}'}`,
      ),
    ];
  }
  const values: Values = version && within(version, '>=0.32.0') ? { 'webhook.enabled': true } : {};
  return [
    ...(install ? [] : [locateKarpenter(context)]),
    ...reinstall(context, 'Restore the webhook configurations.', values),
    safe('Check that it exists now.', kubectl(context)`get ${names.map(configResource)}`),
  ];
}
