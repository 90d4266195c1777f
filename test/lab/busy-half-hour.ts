/** What happens in a healthy cluster on an ordinary day. None of it is worth an alert. */
import { capacityTypes, disruptionBudget, workload } from './manifests.ts';

export async function busyHalfHour(lab) {
  const { aws, kubernetes } = lab;

  async function step(text, minutes, action) {
    lab.note(text);
    await action();
    await lab.wait(minutes);
  }

  await step('Added a DaemonSet, a PDB and a do-not-disrupt pod, allowed spot, and scaled up.', 4, async () => {
    await lab.patchNodePool({
      template: { spec: { requirements: [capacityTypes('spot', 'on-demand')] } },
      disruption: { consolidationPolicy: 'WhenEmptyOrUnderutilized' },
    });
    await kubernetes.applyAll([
      workload('log-agent', { kind: 'DaemonSet', cpu: '50m' }),
      workload('batch', { replicas: 1, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
      disruptionBudget('web', 1),
    ]);
    await lab.scaleBy(3);
  });
  await step('EC2 interrupted a spot instance.', 4, () =>
    aws.interrupt(aws.ec2.running().findLast(({ spot }) => spot)),
  );
  await step('Spot ran short, and more pods were asked for.', 4, () => {
    aws.ec2.soldOut.add('spot');
    return lab.scaleBy(2);
  });
  await step('Spot came back, and the controller was restarted.', 2, () => {
    aws.ec2.soldOut.clear();
    return lab.restartController();
  });
  await step('EC2 throttled DescribeInstances for half a minute.', 0.5, () =>
    aws.permissions.throttled.add('ec2:DescribeInstances'),
  );
  aws.permissions.throttled.clear();
  await step('Scaled down.', 4, () => lab.scaleBy(-4));
  await step('Changed a label of the NodePool, so every node drifts.', 8, () =>
    lab.patchNodePool({ template: { metadata: { labels: { revision: '2' } } } }),
  );
  await step('The do-not-disrupt pod finished.', 4, () => kubernetes.remove(workload('batch')));
}
