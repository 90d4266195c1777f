/** A cluster and an AWS account for one story, and the things that a story does to them. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { iso, minutes } from '../../shared/base/time.ts';
import { ACCOUNT, arnOf, REGION, startAws } from '../support/servers/aws.ts';
import { installedPrograms } from '../support/servers/install.ts';
import { startAccount } from './aws/account.ts';
import { CLUSTER } from './aws/catalog.ts';
import { AWS_HOSTS } from './aws/endpoints.ts';
import { chartsFor } from './charts.ts';
import { kubernetesFor, startControlPlane } from './control-plane.ts';
import { isolate } from './isolation.ts';
import { startKubelets } from './kubelets.ts';
import { repeat, until } from './loops.ts';
import { manifestsFor, workload } from './manifests.ts';
import { readyCondition } from './node-objects.ts';
import { LAB_ENVIRONMENTS } from './programs.ts';
import { followRemedy } from './remedy.ts';
import { startSystemNode } from './system-node.ts';

const READER = `arn:aws:iam::${ACCOUNT}:role/karpwatch-reader-${REGION}`;

const BASICS = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'apps' } },
  {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'kube-dns', namespace: 'kube-system' },
    spec: { clusterIP: '10.100.0.10', ports: [{ port: 53, protocol: 'UDP' }] },
  },
];

export async function startLab(firstRelease) {
  await isolate(AWS_HOSTS);
  const programs = installedPrograms(LAB_ENVIRONMENTS);
  const folder = mkdtempSync(join(tmpdir(), 'karpwatch-lab-'));
  const moto = await startAws();
  const kubernetes = await startControlPlane(programs, kubernetesFor(firstRelease), {
    context: arnOf(CLUSTER),
    authenticate: moto.authenticator(CLUSTER, new Map([[READER, ['karpwatch']]])),
  });
  await moto.addCluster(CLUSTER, kubernetes, REGION, {
    version: kubernetes.version.replace(/\.\d+$/, ''),
    kubernetesNetworkConfig: { serviceIpv4Cidr: '10.100.0.0/16', ipFamily: 'ipv4' },
  });
  await kubernetes.applyAll(BASICS);

  const aws = await startAccount(moto);
  writeFileSync(join(folder, 'aws.crt'), aws.cert);
  Object.assign(kubernetes.env, {
    PATH: programs.helm + delimiter + kubernetes.env.PATH,
    AWS_CA_BUNDLE: join(folder, 'aws.crt'),
  });
  const systemNode = await startSystemNode(kubernetes, aws.cert);
  const kubelets = startKubelets(kubernetes, aws.ec2);
  const charts = chartsFor(kubernetes, folder, firstRelease);
  const loops = [];
  let [release, replicas] = [firstRelease, 0];

  const pods = () => kubernetes.list('/api/v1/namespaces/apps/pods');
  const lab = {
    kubernetes,
    moto,
    aws,
    systemNode,
    kubelets,
    folder,
    pods,
    /** What was done, and when, for the recording. */
    notes: [],
    note(text) {
      lab.notes.push({ at: iso(Date.now()), text });
      console.log(iso(Date.now()), text);
    },
    wait: (count) => sleep(minutes(count)),
    every: (count, pass) => loops.push(repeat(minutes(count), pass)),
    kubectl: (words) => kubernetes.shell(`kubectl --namespace ${charts.namespace} ${words}`),

    async install(next, options) {
      await charts.install(next, options);
      release = next;
    },
    async applyManifests() {
      for (const manifest of Object.values(manifestsFor(release)))
        await until(`the ${manifest.kind} is accepted`, () => kubernetes.apply(manifest, 'kustomize-controller'));
    },
    patchNodePool: (spec) => kubernetes.patch(manifestsFor(release).nodePool, { spec }),
    patchNodeClass: (spec) => kubernetes.patch(manifestsFor(release).nodeClass, { spec }),
    restartController: () => lab.kubectl('rollout restart deployment karpenter'),
    followRemedy: (rule) => followRemedy(lab, rule),

    /** Gives the web Deployment more pods, or fewer. */
    scaleBy(count) {
      replicas += count;
      return kubernetes.apply(workload('web', { replicas }));
    },
    busyNode: async () => (await pods()).find(({ spec }) => spec.nodeName).spec.nodeName,
    untilControllerReady: () => lab.kubectl('rollout status deployment karpenter --timeout 10m'),
    untilPodsRun: (patience) =>
      until(
        'every pod runs',
        async () => {
          const all = await pods();
          return all.length >= replicas && all.every((pod) => readyCondition(pod)?.status === 'True');
        },
        patience,
      ),

    async stop() {
      await Promise.all([...loops, kubelets, systemNode].map(({ stop }) => stop()));
      await aws.stop();
      await Promise.all([kubernetes.stop(), moto.stop()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  return lab;
}
