import { unique } from '../../../base/collections.ts';
import { listed, plural } from '../../../base/text.ts';
import { minutes } from '../../../base/time.ts';
import { type AuditContext, installOf, productName } from '../../context/audit-context.ts';
import { cannotTell, defineRule, fail, pass, type UpgradeContext, upstreamIssue } from '../../engine/rule.ts';
import type { FindingText, Step } from '../../findings/finding.ts';
import { isGitOps } from '../../karpenter/owner.ts';
import { within } from '../../karpenter/releases.ts';
import { lastBetaStop } from '../../karpenter/upgrades.ts';
import { type Release, releaseOf } from '../../karpenter/webhooks.ts';
import { fieldValues } from '../../matching/log-match.ts';
import { nameOf, servedVersions, type WebhookConfig } from '../../model/objects.ts';
import type { ClusterState } from '../../model/state.ts';
import { sourceOf, stopAt, toolName } from '../../remedies/charts.ts';
import { destructive, disruptive, kubectl, locateKarpenter, safe } from '../../remedies/commands.ts';
import { ADMISSION_NAME, configRef, configResource, karpenterConfigs } from './admission.ts';

const SUBJECT = 'leftover admission webhooks';
const CALL = `failed calling webhook "(?<name>${ADMISSION_NAME})": .{0,300}?`;
/** It guards labelled ConfigMaps, so its failure never stops a node. */
const CONFIG_WEBHOOK = 'validation.webhook.config.karpenter.sh';

interface Facts {
  names: string[];
  blocking: boolean;
  /** Whether the cluster showed these objects and the version that runs. */
  verified: boolean;
}

/**
 * The API server fails each write that a leftover configuration matches, and the controller logs an error at each
 * retry, at least every 1,000 seconds. It stops when the configuration is deleted.
 */
export const webhookStaleAdmission = defineRule({
  id: 'webhook-stale-admission',
  summary: 'Admission webhook configurations are left over from an earlier Karpenter release, and now block writes.',
  confirm:
    'List the validating and mutating webhook configurations. One has a Karpenter name, and the running release does not serve it: 1.0 and later serve none.',
  example: {
    line: 'Internal error occurred: failed calling webhook "validation.webhook.karpenter.sh": failed to call webhook: the server rejected our request for an unknown reason',
  },
  severity: 'critical',
  grace: 0,
  quiet: minutes(20),
  fields: ['name'],
  signatures: [
    { phrase: 'failed calling webhook', pattern: RegExp(`${CALL}rejected our request for an unknown reason`) },
    {
      phrase: 'failed calling webhook',
      pattern: RegExp(`${CALL}(?:no service port \\d+ found|service "[^"]+" not found)`),
    },
    // Pasted on its own. With no name, it never opens a finding.
    {
      phrase: 'rejected our request for an unknown reason',
      when: ({ text, level }) => !level && !/webhook (?:"|for )/.test(text),
    },
  ],
  references: [upstreamIssue(6982), 'https://karpenter.sh/v1.0/upgrading/v1-migration/'],
  needs: ['install', 'release'],

  check({ install, release, logMatches }, { state, karpenter }) {
    const served = install.webhooks === 'off' ? [] : release.admissionWebhooks;
    const stale = karpenterConfigs(state).filter((config) => !served.includes(nameOf(config)));
    if (stale.length === 0) {
      const readAll = state.validatingWebhooks.ok && state.mutatingWebhooks.ok;
      return readAll
        ? pass('no leftover admission configuration exists')
        : cannotTell('the webhook configurations were not read');
    }
    const names = stale.map(nameOf).sort();
    const errors = logMatches.filter(({ fields }) => names.includes(fields.name ?? ''));
    const blocking =
      stale.some((config) => blocksWrites(config, state, release)) ||
      errors.some(({ fields }) => fields.name !== CONFIG_WEBHOOK);
    const charts = unique(stale.flatMap(({ metadata }) => metadata.labels['app.kubernetes.io/version'] ?? []));
    const why = release.admissionWebhooks.some((name) => names.includes(name))
      ? 'has its webhooks off'
      : 'does not serve them';
    return fail({
      subject: SUBJECT,
      confidence: blocking || errors.length > 0 ? 'confirmed' : 'latent',
      severity: blocking ? 'critical' : errors.length > 0 ? 'warning' : 'info',
      objects: names.map(configRef),
      evidence: [
        `Found ${plural(names.length, 'configuration')}${charts.length > 0 ? ` from chart ${listed(charts)}` : ''}; the running ${release.version} ${why}.`,
      ],
      logMatches: errors,
      links: { scope: [], explains: blocking },
      facts: { names, blocking, verified: karpenter.versionSource !== 'version-label' },
    });
  },

  suspect(logMatches, { karpenter: { release } }) {
    // A release that serves the name fails this way for other reasons, and deleting it would do harm.
    const errors = logMatches.filter(({ fields }) => !release?.admissionWebhooks.includes(fields.name ?? ''));
    const names = fieldValues(errors, 'name');
    if (names.length === 0) return [];
    const blocking = names.some((name) => name !== CONFIG_WEBHOOK);
    const facts = { names, blocking, verified: false };
    return [
      {
        subject: SUBJECT,
        severity: blocking ? 'critical' : 'warning',
        objects: names.map(configRef),
        logMatches: errors,
        facts,
      },
    ];
  },

  describe: (facts: Facts, context) => ({
    title: facts.blocking
      ? `Leftover admission webhooks block writes to ${productName(context)}'s objects`
      : `Admission webhooks that ${productName(context)} does not serve are still registered`,
    cause:
      `${listed(facts.names, 7)} ${facts.names.length === 1 ? 'was' : 'were'} left behind by an earlier release or setting. ` +
      `The API server still calls ${facts.names.length === 1 ? 'it' : 'them'}, ${productName(context)} does not answer, and the write is refused. ` +
      'No 1.x release removes leftovers; Argo CD prunes them only if 0.33.10, 0.34.11, 0.35.10, 0.36.7, 0.37.5 or a later patch ran first.',
    impact: facts.blocking
      ? "Karpenter's objects cannot be created or updated, so nodes neither launch nor terminate."
      : 'Nodes still launch and terminate. A write that matches their rules, such as to a ConfigMap labelled as part of Karpenter, is refused.',
    remedy: remedy(facts, context),
    avoid: [
      'Do not delete webhook configurations by label or all at once: other products have them too.',
      "Do not switch off Karpenter's webhook or the CRDs' conversion: NodeClaims then lose nodeClassRef.group.",
      'Do not delete the namespace that owns them.',
    ],
  }),

  describeBeforeUpgrade,
});

/** Deleting a configuration that the running release still serves only trades this fault for another. */
function describeBeforeUpgrade({ names }: Facts, { today, from, to }: UpgradeContext): Partial<FindingText> {
  const served = installOf(today)?.webhooks === 'off' ? [] : releaseOf(from).admissionWebhooks;
  const inUse = names.filter((name) => served.includes(name));
  if (inUse.length === 0) return {};

  const stop = lastBetaStop(from);
  const freed =
    stop !== from && within(to, `>${stop}`)
      ? inUse.filter((name) => releaseOf(stop).admissionWebhooks.includes(name))
      : [];
  const others = names.filter((name) => !freed.includes(name));
  const owners = 'custom-columns=NAME:.metadata.name,OWNER:.metadata.ownerReferences[*].kind';
  return {
    title: `Argo CD will leave behind admission webhooks that Karpenter ${to} does not serve`,
    cause:
      `The controller has made its namespace the owner of ${listed(inUse, 7)}, and Argo CD does not prune an object that has an owner. ` +
      'The API server would go on calling them, and refuse the writes.',
    remedy: [
      ...(freed.length > 0
        ? [
            ...stopAt(today, stop, 'which removes the owner'),
            safe('Check that none has an owner.', kubectl(today)`get ${freed.map(configResource)} -o ${owners}`),
          ]
        : []),
      ...(others.length > 0
        ? [
            destructive(
              `Delete ${listed(others, 7)}.`,
              kubectl(today)`delete ${others.map(configResource)} --ignore-not-found`,
              'automatic sync is paused, and the upgrade is the next thing that Argo CD will apply',
            ),
            disruptive(`Sync ${to}, then turn automatic sync back on.`),
          ]
        : []),
    ],
  };
}

/** A rule that names only v1beta1 catches v1 writes too, for as long as the CRD serves v1beta1. */
function blocksWrites({ webhooks }: WebhookConfig, { crds }: ClusterState, release: Release): boolean {
  const rules = webhooks.filter(({ failurePolicy }) => failurePolicy === 'Fail').flatMap((webhook) => webhook.rules);
  const covers = (patterns: string[], value: string): boolean =>
    patterns.some((pattern) => ['*', value].includes(pattern.replace(/\/.*/, '')));
  return rules.some(({ apiGroups, apiVersions, resources }) => {
    if (!crds.ok) return release.hasWebhookServer && apiGroups.some((group) => group.startsWith('karpenter.'));
    return crds.value.some(
      (crd) =>
        covers(apiGroups, crd.spec.group) &&
        covers(resources, crd.spec.names.plural) &&
        servedVersions(crd).some((version) => covers(apiVersions, version)),
    );
  });
}

function remedy({ names, verified }: Facts, context: AuditContext): Step[] {
  const resources = names.map(configResource);
  const owner = installOf(context)?.owner;
  const onlyIf = verified
    ? `${productName(context)} is still running, and has not been rolled back`
    : `the running release does not serve ${listed(names, 7)}: 1.0 and later serve no admission webhook`;
  const inGit = isGitOps(owner)
    ? [
        safe(
          `Check that ${sourceOf(owner)} no longer renders them. If it does, remove them there: deleting is then only a stopgap, which ${toolName(owner)} will revert.`,
        ),
      ]
    : [];
  return [
    ...(verified ? [] : [locateKarpenter(context)]),
    safe(
      'Keep a copy, in a new file in this folder.',
      `${kubectl(context)`get ${resources} --ignore-not-found -o yaml`} > "$(mktemp karpenter-webhooks.XXXXXX)"`,
    ),
    destructive('Delete the leftovers.', kubectl(context)`delete ${resources} --ignore-not-found`, onlyIf),
    ...inGit,
    safe('Check that they are gone: this prints nothing.', kubectl(context)`get ${resources} --ignore-not-found`),
  ];
}
