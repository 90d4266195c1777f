/** Does what karpwatch's command line tells a user to do, against the live cluster. */
import { chartOf } from '../../shared/core/karpenter/releases.ts';
import { auditJson } from '../support/command-line.ts';
import { stateOf } from './aws/ec2.ts';
import { until } from './loops.ts';
import { newestAtHand, publishedChart } from './releases.ts';

const PUBLISHED_CHART = /oci:\S+\/(karpenter(?:-crd)?) --version v?(\S+)/;

/** The lab cannot pull a chart, so it takes the newest patch of the same line that it has. */
const withLocalChart = (command, folder) =>
  command.replace(PUBLISHED_CHART, (_, name, version) => {
    const release = newestAtHand(version);
    return `${publishedChart(name, release, folder)} --version ${chartOf(name, release).version}`;
  });

export async function followRemedy({ kubernetes, aws, folder, note }, rule) {
  const { findings } = await auditJson('--kubeconfig', kubernetes.env.KUBECONFIG);
  const finding = findings.find((one) => one.rule === rule);
  if (!finding) throw new Error(`karpwatch prints no remedy for ${rule}. It finds: ${findings.map((one) => one.rule)}`);

  const isTerminated = (instance) => stateOf(aws.ec2.instances.get(instance)) === 'terminated';
  for (const { text, command, onlyIf } of finding.remedy.filter((step) => step.command)) {
    const [, instance] = /^(i-\w+) still runs$/.exec(onlyIf) ?? [];
    if (instance && isTerminated(instance)) {
      note(`Skipped a step that is only for an instance that runs: ${text}`);
      continue;
    }
    note(`Ran: ${command.replaceAll(kubernetes.env.KUBECONFIG, '$KUBECONFIG')}`);
    const runnable = withLocalChart(command, folder).replace(/^aws /, `aws --endpoint-url ${aws.ec2Endpoint} `);
    console.log(await kubernetes.shell(runnable));
    if (!instance) continue;

    // This part of the step has no command.
    note(`Terminated ${instance}, as the step says.`);
    aws.ec2.terminate(instance);
    await until(`${instance} is terminated`, () => isTerminated(instance));
  }
}
