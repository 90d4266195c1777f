import { expect, test } from 'vitest';
import { iso, minutes } from '../../../shared/base/time.ts';
import { auditJson, commandsOf, fileWith, folderWith } from '../command-line.ts';
import { errorLine } from '../log-lines.ts';
import { clusterBefore, FAULTS, followRemedy } from './faults.ts';

/** Every fault through the command line, signed in with no more than the shipped RBAC. */
export function testFaultsOn(version, crds) {
  test.for(Object.entries(FAULTS))(
    `Kubernetes ${version}: %s is found, and its printed remedy mends it`,
    async ([rule, fault]) => {
      const cluster = await clusterBefore(fault, version, { crds });
      const store = folderWith();
      const reader = cluster.kubernetes.kubeconfigFor('reader');
      // These old releases run here on a Kubernetes that they do not support.
      const config = fileWith('rules: { k8s-version-incompatible: off }');
      const audit = (at, ...flags) =>
        auditJson('--kubeconfig', reader, '--config', config, '--store', store, '--at', iso(at), ...flags);
      const start = Date.now();
      expect(await audit(start)).toMatchObject({ findings: [], unread: [{ source: 'log' }], exitCode: 0 });

      const errors = await fault.cause(cluster);
      const log = [1, 6, 11].flatMap((minute) =>
        errors.map((error) => errorLine(error, iso(start + minutes(minute)), cluster.karpenter.version)),
      );
      const logs = ['--logs', fileWith(log.join('\n'))];
      const broken = await audit(start + minutes(12), ...logs);
      const [finding, ...others] = broken.findings.filter(({ causedBy }) => !causedBy);
      expect({ finding, others, exitCode: broken.exitCode }).toMatchObject({
        finding: { rule, status: 'firing', confidence: 'confirmed' },
        others: [],
        exitCode: 1,
      });
      expect(finding.evidence.map(({ source }) => source)).toEqual(expect.arrayContaining(['log', 'cluster']));

      await followRemedy(fault, cluster, commandsOf(finding), start + minutes(12));
      expect(await audit(start + minutes(13), ...logs)).toMatchObject({
        changes: [{ key: finding.id, type: 'resolved' }],
        exitCode: 0,
      });
    },
  );
}
