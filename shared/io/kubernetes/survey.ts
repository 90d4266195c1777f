import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { minutes, seconds } from '../../base/time.ts';
import { affectsUpgrades, nodeSchema, type Survey, workloadSchema } from '../../core/model/survey.ts';
import { connect } from './api.ts';

/** Lists every pod and node, which in a large cluster takes many pages. */
export async function readSurvey(kubeConfig: KubeConfig): Promise<Survey> {
  const connection = await connect(kubeConfig, { request: seconds(35), total: minutes(5) });
  if (!connection.ok) return { pods: connection, nodes: connection };
  const api = connection.value;
  try {
    const [pods, nodes] = await Promise.all([
      api.list('/api/v1/pods', workloadSchema, { keep: affectsUpgrades }),
      api.list('/api/v1/nodes', nodeSchema),
    ]);
    return { pods, nodes };
  } finally {
    api.close();
  }
}
