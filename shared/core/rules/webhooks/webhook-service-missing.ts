import { unique } from '../../../base/collections.ts';
import { listed } from '../../../base/text.ts';
import { latest, minutes } from '../../../base/time.ts';
import { type AuditContext, installOf, productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, pass, refTo, upstreamIssue } from '../../engine/rule.ts';
import type { Step } from '../../findings/finding.ts';
import type { Install } from '../../karpenter/install.ts';
import { isGitOps } from '../../karpenter/owner.ts';
import { newestPatch } from '../../karpenter/releases.ts';
import { CONVERTED_CRDS, type Release } from '../../karpenter/webhooks.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { type Crd, conversionClient, lastWriteTo, nameOf, type Service, servedVersions } from '../../model/objects.ts';
import { itemsIfRead } from '../../model/read.ts';
import { resourceOf, unreadKinds } from '../../model/state.ts';
import { crdOwner, installBoth, installCrds, matchCrds, stopgap } from '../../remedies/charts.ts';
import { destructive, disruptive, kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';

const SUBJECT = 'CRD conversion target';
const FAILED_CONVERSION =
  /conversion webhook for karpenter\.(?:sh|k8s\.aws)\/\w+, Kind=\w+ failed: Post "https:\/\/(?<target>[a-z0-9.:-]{1,200})\/[^"]{0,200}": (?:service "[^"]+" not found|no service port \d+ found)/;

/** What is wrong with the target of the CRDs' conversion calls. */
type Problem =
  | { type: 'elsewhere'; port: number } // the controller listens, at another address
  | { type: 'not-listening' } // its webhook is off, or its Service has no port for it
  | { type: 'no-converter'; migrated: boolean } // this release cannot convert at all
  | { type: 'unknown' };

interface Facts {
  crds: string[];
  targets: string[];
  problem: Problem;
  failing: boolean;
}

/**
 * The API server fails each request that needs a conversion, and the controller's watches log that at each retry. It
 * stops when the CRDs name the controller's Service and port.
 */
export const webhookServiceMissing = defineRule({
  id: 'webhook-service-missing',
  summary: "Karpenter's CRDs send conversion requests to a Service or port that does not lead to the controller.",
  confirm:
    "Compare spec.conversion.webhook.clientConfig.service in Karpenter's CRDs with the name, namespace and ports of the controller's Service.",
  example: {
    line: 'conversion webhook for karpenter.sh/v1beta1, Kind=NodeClaim failed: Post "https://karpenter.kube-system.svc:8443/conversion/karpenter.sh?timeout=30s": service "karpenter" not found',
  },
  severity: 'critical',
  // The two charts are installed one after the other.
  grace: minutes(2),
  quiet: minutes(20),
  fields: ['target'],
  signatures: [{ phrase: 'conversion webhook for karpenter.', pattern: FAILED_CONVERSION, logged: 'bare' }],
  references: [upstreamIssue(6847), upstreamIssue(6818)],
  needs: ['install', 'release', 'crds', 'services'],

  check({ install, release, crds, services, logMatches }, { state }) {
    const converting = crds.filter((crd) => conversionClient(crd)?.service);
    if (converting.length === 0) return pass('no CRD uses a conversion webhook');

    const ports = release.converts && install.webhooks !== 'off' ? portsOf(install, services) : [];
    const addresses = ports.map(({ port }) => addressOf({ name: install.service, namespace: install.namespace, port }));
    const misdirected = converting.filter((crd) => !addresses.includes(targetOf(crd)));
    if (misdirected.length === 0) return pass("conversion points at the controller's Service");

    // At the storage version, a list needs the webhook only if the controller's own list needs it too.
    const failedLists = unreadKinds(state).filter(({ detail }) => detail.includes('conversion webhook for'));
    const failing = logMatches.length > 0 || failedLists.length > 0;
    const problem = problemOf(release, ports, misdirected);
    if (!failing && problem.type === 'not-listening' && install.webhooks === 'unknown')
      return cannotTell('DISABLE_WEBHOOK is set from a ConfigMap or Secret');
    const harmless = misdirected.every(
      (crd) => servedVersions(crd).length === 1 && crd.status.storedVersions.length === 1,
    );
    return fail({
      subject: SUBJECT,
      confidence: failing ? 'confirmed' : 'latent',
      severity: failing ? 'critical' : harmless ? 'info' : 'warning',
      since: latest([install.startedAt, ...misdirected.map(({ metadata }) => lastWriteTo(metadata))]),
      objects: misdirected.map(({ metadata }) => refTo('CustomResourceDefinition', metadata)),
      evidence: [
        `The CRDs call ${listed(unique(misdirected.map(targetOf)))}. The controller's Service is ${install.service} in namespace ${install.namespace}, ${problem.type === 'elsewhere' ? `port ${problem.port}` : 'with no webhook behind it'}.`,
        ...failedLists.map(({ kind, detail }) => `Listing ${resourceOf(kind)} fails: ${detail}`),
      ],
      logMatches,
      links: { scope: [] },
      facts: { crds: misdirected.map(nameOf), targets: unique(misdirected.map(targetOf)), problem, failing },
    });
  },

  suspect: (logMatches) => [
    {
      subject: SUBJECT,
      logMatches,
      facts: {
        crds: CONVERTED_CRDS,
        targets: fieldValues(logMatches, 'target'),
        problem: { type: 'unknown' as const },
        failing: true,
      },
    },
  ],

  describe: (facts: Facts, context) => ({
    title: `Karpenter's CRDs send conversion to ${listed(facts.targets, 2) || 'a Service'}, where no controller answers`,
    cause: causeOf(facts.problem, context),
    impact: facts.failing
      ? 'NodePools, NodeClaims or EC2NodeClasses cannot be listed by Karpenter or any other client, so nodes neither launch nor terminate.'
      : 'Nothing has failed yet. The first request that needs a conversion will.',
    remedy: [
      ...fixSteps(facts, context),
      safe('Check that all three kinds can be listed.', kubectl(context)`get ${CONVERTED_CRDS.join(',')}`),
    ],
    avoid: [
      'Do not set the conversion strategy to None while v1beta1 objects are stored: NodeClaims then lose nodeClassRef.group.',
      'Do not delete the CRDs or uninstall karpenter-crd: that deletes every NodePool and NodeClaim.',
    ],
  }),

  describeBeforeUpgrade({ targets }, { today, to }) {
    const install = installOf(today);
    const impact =
      'Objects that need converting cannot be listed by Karpenter or any other client, so nodes neither launch nor terminate.';
    if (!install || itemsIfRead(today.state.crds).some(conversionClient)) return { impact };
    return {
      title: `The CRDs of ${to} will send conversion to ${listed(targets, 2)}, where no controller answers`,
      impact,
      remedy: [
        ...(crdOwner(today)?.tool === 'helm' ? [] : matchCrds(today, 'Move the CRDs to the karpenter-crd chart.')),
        safe(
          `When karpenter-crd goes to ${to}, set webhook.enabled=true, webhook.serviceName=${install.service} and webhook.serviceNamespace=${install.namespace}.`,
        ),
        // Argo CD need not mark a CRD, so the cluster may never show which chart it came from.
        ...(isGitOps(crdOwner(today))
          ? [safe('If Git already has these values, pass --allow webhook-service-missing.')]
          : []),
      ],
    };
  },
});

const addressOf = ({ name, namespace, port }: { name: string; namespace: string; port: number }): string =>
  `${name}.${namespace}.svc:${port}`;

function targetOf(crd: Crd): string {
  const service = conversionClient(crd)?.service;
  return service ? addressOf(service) : '';
}

/** The Service exists in every release. Only its ports say whether it leads to a webhook. */
function portsOf(install: Install, services: Service[]): Service['spec']['ports'] {
  const own = services.find(
    ({ metadata }) => metadata.name === install.service && metadata.namespace === install.namespace,
  );
  return (own?.spec.ports ?? []).filter(({ name }) => !name?.includes('metrics'));
}

function problemOf(release: Release, ports: Service['spec']['ports'], misdirected: Crd[]): Problem {
  if (!release.hasWebhookServer) {
    const migrated = misdirected.every((crd) =>
      [...crd.status.storedVersions, ...servedVersions(crd)].every((version) => version === 'v1'),
    );
    return { type: 'no-converter', migrated };
  }
  const port = ports.find(({ name }) => name === 'https-webhook') ?? ports[0];
  return port ? { type: 'elsewhere', port: port.port } : { type: 'not-listening' };
}

function causeOf(problem: Problem, context: AuditContext): string {
  const fixedTarget =
    "The CRDs in Karpenter's main chart always name the Service karpenter in kube-system, port 8443, and no release changes that. Only the karpenter-crd chart takes another address.";
  if (problem.type === 'no-converter')
    return `${productName(context)} has no conversion webhook, but the CRDs are still set up for the one in 1.0.`;
  if (problem.type === 'not-listening')
    return `The CRDs need a conversion webhook, and this install of ${productName(context)} does not offer one: it is off, absent from this patch, or missing from the Service.`;
  return `${problem.type === 'elsewhere' ? 'The controller listens at another address.' : 'That Service or port does not exist.'} ${fixedTarget}`;
}

function fixSteps({ crds, problem }: Facts, context: AuditContext): Step[] {
  const install = installOf(context);
  const version = context.karpenter.release?.version;
  const patch = (conversion: object): string =>
    kubectl(context)`patch crd ${crds} --type=merge -p ${JSON.stringify({ spec: { conversion } })}`;

  if (problem.type === 'unknown' || !install || !version) {
    return [
      locateKarpenter(context),
      disruptive(
        "Install the karpenter-crd chart with webhook.serviceName and webhook.serviceNamespace set to that Deployment's name and namespace, and webhook.enabled=true in both charts.",
      ),
    ];
  }
  if (problem.type === 'not-listening') {
    return installBoth(context, newestPatch(version), `Run ${newestPatch(version)} with its webhook on.`);
  }
  if (problem.type === 'no-converter') {
    if (!problem.migrated) {
      return installBoth(
        context,
        newestPatch('1.0.0'),
        `The CRDs still serve or store v1beta1. Return to ${newestPatch('1.0.0')}, and let it migrate every object before you upgrade again.`,
      );
    }
    const removal = destructive(
      'Remove the conversion webhook.',
      patch({ strategy: 'None', webhook: null }),
      'status.storedVersions is still just v1 on each CRD',
    );
    return [
      stopgap(crdOwner(context), removal),
      safe(`Take the CRDs from the karpenter-crd chart at ${version}, which has no conversion.`),
    ];
  }
  const service = { name: install.service, namespace: install.namespace, port: problem.port };
  return [
    stopgap(
      crdOwner(context),
      safe('Point the CRDs at the controller.', patch({ webhook: { clientConfig: { service } } })),
    ),
    ...installCrds(context, install, version, 'Keep that address through later upgrades.', problem.port),
  ];
}
