/** Fargate's log router takes its Fluent Bit outputs from one ConfigMap, which therefore names the group. */
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import * as z from 'zod';
import { unique } from '../../../base/collections.ts';
import { seconds } from '../../../base/time.ts';
import { withApi } from '../../kubernetes/api.ts';

const CONFIG_MAP = '/api/v1/namespaces/aws-observability/configmaps/aws-logging';
const DEADLINES = { request: seconds(5), total: seconds(5) };

const configMapSchema = z.object({ data: z.object({ 'output.conf': z.string().default('') }).prefault({}) });

/** Empty if the ConfigMap is absent or access is denied, since that permission is optional. */
export async function fargateGroups(kubeConfig: KubeConfig): Promise<string[]> {
  const reply = await withApi(kubeConfig, DEADLINES, (api) => api.get(CONFIG_MAP, configMapSchema));
  const outputs = (reply.ok && reply.value?.data['output.conf']) || '';
  const names = [...outputs.matchAll(/^[ \t]*log_group_name[ \t]+([\w./#-]{1,512})[ \t\r]*$/gim)];
  return unique(names.flatMap(([, name]) => name ?? []));
}
