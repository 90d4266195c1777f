/** Steps that change Karpenter's charts, through whichever tool owns them. */
import type { Step } from '../../findings/finding.ts';
import type { Install } from '../../karpenter/install.ts';
import { type GitOpsOwner, isGitOps, type Owner, ownerOf } from '../../karpenter/owner.ts';
import { chartOf, lineOf, within } from '../../karpenter/releases.ts';
import { V1_STOP } from '../../karpenter/upgrades.ts';
import { ALPHA_CRDS, CONVERTED_CRDS, releaseOf } from '../../karpenter/webhooks.ts';
import { nameOf } from '../../snapshot/objects.ts';
import { itemsIfRead } from '../../snapshot/read.ts';
import { listed } from '../../text.ts';
import { installOf, type Scene } from '../rule.ts';
import { disruptive, helm, kubectl, safe } from './commands.ts';

const VALUES_FILE = 'karpenter-values.yaml';

type Values = Record<string, string | number | boolean>;

const assignments = (values: Values): string[] => Object.entries(values).map(([key, value]) => `${key}=${value}`);
const setFlags = (values: Values): string[] => assignments(values).flatMap((assignment) => ['--set', assignment]);

export const toolName = (owner: GitOpsOwner): string => (owner.tool === 'argocd' ? 'Argo CD' : 'Flux');

/** The place in Git to change, as in `the Argo CD application prod-karpenter`. */
export function sourceOf(owner: GitOpsOwner): string {
  const name = owner.tool === 'argocd' ? owner.application : [owner.namespace, owner.name].filter(Boolean).join('/');
  return `the ${toolName(owner)} ${owner.tool === 'argocd' ? 'application' : owner.kind} ${name || 'that owns it'}`;
}

/** Marks a direct change that the object's owner will undo. */
export function stopgap(owner: Owner | undefined, step: Step): Step {
  if (!owner || owner.tool === 'none') return step;
  const undoing = isGitOps(owner) ? `${toolName(owner)} will revert it` : 'the next Helm upgrade may revert it';
  return { ...step, text: `${step.text} This is a stopgap: ${undoing} until the next step is done.` };
}

/** Installs the published controller chart at `version`, with the values in use and no image override. */
export function installController(scene: Scene, version: string, purpose: string, values: Values = {}): Step[] {
  const owner = installOf(scene)?.owner;
  const chart = chartOf('karpenter', version);
  if (owner?.tool === 'helm') {
    const { release, namespace } = owner;
    return [
      safe(
        `Save the release's values, then remove any controller.image setting from ${VALUES_FILE}.`,
        `${helm(scene)`get values ${release} -n ${namespace} -o yaml`} > ${VALUES_FILE}`,
      ),
      disruptive(
        `${purpose} The controller restarts; running nodes stay.`,
        helm(
          scene,
        )`upgrade ${release} ${chart.source} --version ${chart.version} -n ${namespace} ${['-f', VALUES_FILE, ...setFlags(values)]}`,
      ),
    ];
  }
  const place = isGitOps(owner) ? `In ${sourceOf(owner)}` : 'Wherever Karpenter is installed from';
  const settings = listed([...assignments(values), 'no controller.image override']);
  return [
    disruptive(`${purpose} ${place}, use the chart ${chart.source.at(-1)} at ${chart.version}, with ${settings}.`),
  ];
}

/** Whoever applies the CRDs. Those that a GitOps tool takes from the main chart may carry no mark of their own. */
export function crdOwner(scene: Scene): Owner | undefined {
  const crds = itemsIfRead(scene.state.crds);
  const crd = crds.find((one) => CONVERTED_CRDS.includes(nameOf(one))) ?? crds[0];
  const owner = crd && ownerOf(crd.metadata);
  const installer = installOf(scene)?.owner;
  return owner?.tool === 'none' && isGitOps(installer) ? installer : owner;
}

/** A cluster has these only if it was installed, or had its CRDs upgraded, since. karpwatch does not read them. */
const LATER_CRDS = [
  { name: 'nodeoverlays.karpenter.sh', since: '1.7.0' },
  { name: 'capacitybuffers.autoscaling.x-k8s.io', since: '1.14.0' },
];

/** Those that the running release cannot start without. */
function existingCrds({ karpenter: { release } }: Scene): string[] {
  const runs = (range: string): boolean => within(release?.version ?? '1.0.0', range);
  return [
    ...(runs('<0.33.0') ? ALPHA_CRDS : []),
    ...(runs('0.28 - 0.32') ? ['machines.karpenter.sh'] : []),
    ...(runs('>=0.32.0') ? CONVERTED_CRDS : []),
  ];
}

/** Installs the CRD chart with conversion aimed at the controller. The main chart's CRDs always aim at kube-system. */
export function installCrds(scene: Scene, install: Install, version: string, purpose: string, port?: number): Step[] {
  const owner = crdOwner(scene) ?? install.owner;
  const chart = chartOf('karpenter-crd', version);
  const conversion: Values = {
    'webhook.enabled': true,
    'webhook.serviceName': install.service,
    'webhook.serviceNamespace': install.namespace,
    ...(port === undefined || port === 8443 ? {} : { 'webhook.port': port }),
  };
  const values = releaseOf(version).converts ? conversion : {};
  const settings = releaseOf(version).converts ? `, with ${listed(assignments(values))}` : '';
  const use = `take the CRDs from the chart ${chart.source.at(-1)} at ${chart.version}${settings}`;
  if (isGitOps(owner)) {
    const isOwnSource = !isGitOps(install.owner) || sourceOf(install.owner) !== sourceOf(owner);
    const skip = owner.tool === 'argocd' ? 'skipCrds: true' : 'crds: Skip';
    return [
      disruptive(
        `${purpose} ${isOwnSource ? 'In' : 'Beside'} ${sourceOf(owner)}, ${use}. Set ${skip} on the main chart, and let nothing prune the CRDs.`,
      ),
    ];
  }
  if (install.owner.tool !== 'helm' && owner.tool !== 'helm') return [disruptive(`${purpose} From now on, ${use}.`)];

  // A chart that wraps both of Karpenter's has one release, which the CRD chart alone must not replace.
  const ownRelease =
    owner.tool === 'helm' && !(install.owner.tool === 'helm' && install.owner.release === owner.release);
  if (owner.tool === 'helm' && !ownRelease)
    return [disruptive(`${purpose} In the Helm release ${owner.release}, ${use}.`)];

  const { release, namespace } =
    owner.tool === 'helm' ? owner : { release: 'karpenter-crd', namespace: install.namespace };
  const adopt = (crds: string[]): string =>
    [
      kubectl(scene)`label crd ${crds} app.kubernetes.io/managed-by=Helm --overwrite`,
      kubectl(
        scene,
      )`annotate crd ${crds} meta.helm.sh/release-name=${release} meta.helm.sh/release-namespace=${namespace} --overwrite`,
    ].join(' && ');
  const adoption = [
    safe('Let Helm take over the existing CRDs.', adopt(existingCrds(scene))),
    ...LATER_CRDS.filter(({ since }) => within(scene.karpenter.release?.version ?? '1.0.0', `>=${since}`)).map(
      ({ name }) => safe(`Do the same for ${name}. If it is not found, go on.`, adopt([name])),
    ),
  ];
  const upgrade = disruptive(
    purpose,
    helm(
      scene,
    )`upgrade --install ${release} ${chart.source} --version ${chart.version} ${['-n', namespace, ...setFlags(values)]}`,
  );
  return ownRelease ? [upgrade] : [...adoption, upgrade];
}

/** Brings the CRDs to `version`, or to the release that runs. Helm never upgrades those of the main chart. */
export function matchCrds(scene: Scene, purpose: string, version = scene.karpenter.release?.version): Step[] {
  const install = installOf(scene);
  if (install && version && within(version, '>=0.32.0')) return installCrds(scene, install, version, purpose);
  return [disruptive(`${purpose} Take them from the karpenter-crd chart of ${version ?? 'the release that runs'}.`)];
}

/** Moves both charts to `version`, with conversion on if it has any. The controller goes first: the CRDs will call it. */
export const installBoth = (scene: Scene, version: string, purpose: string): Step[] => [
  ...installController(scene, version, purpose, releaseOf(version).converts ? { 'webhook.enabled': true } : {}),
  ...matchCrds(scene, `Bring the CRDs to ${version} too.`, version),
];

/** Sends a person to a stop on the upgrade path: with commands if it is the very next one. */
export function stopAt(scene: Scene, stop: string, purpose: string): Step[] {
  const version = scene.karpenter.release?.version;
  return version && lineOf(version) === lineOf(stop)
    ? installBoth(scene, stop, `First run ${stop}, ${purpose}.`)
    : [disruptive(`First follow the path as far as ${stop}, ${purpose}.`)];
}

/** Goes before steps that work only where objects are kept at v1. */
export const onceOnV1 = (version: string): Step[] =>
  within(version, '<1.0.0') ? [disruptive(`First follow the path as far as ${V1_STOP}. Do the rest only then.`)] : [];
