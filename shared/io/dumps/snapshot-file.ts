/** karpwatch's own dump. Unlike kubectl's, it records which lists were read, so an empty one is empty. */
import * as z from 'zod';
import { describeIssues, InputError } from '../../base/errors.ts';
import { isRecord } from '../../base/json.ts';
import { iso, parseTime } from '../../base/time.ts';
import { type Cluster, clusterSchema } from '../../core/model/cluster.ts';
import { type Read, read, restoreUnread, UNREAD_REASONS } from '../../core/model/read.ts';
import { ALL_KINDS, type ClusterState, KINDS, listsFrom } from '../../core/model/state.ts';
import { nodeSchema, workloadSchema } from '../../core/model/survey.ts';

const KIND = 'KarpwatchSnapshot';

export const savedSchema = z.object({
  kind: z.literal(KIND),
  schemaVersion: z.literal(1, 'this karpwatch reads only version 1; upgrade it'),
  cluster: clusterSchema,
  takenAt: z.iso.datetime().nullable(),
  kubernetesVersion: z.string().nullable(),
  exhaustive: z.boolean().describe('False if it was made from a kubectl dump, which may leave objects out'),
  showsManagedFields: z.boolean(),
  lists: z.record(
    z.string(),
    z.union([
      z.object({ items: z.array(z.unknown()).describe('Kubernetes objects, cut down to the fields that rules use') }),
      z.object({ unread: z.enum(UNREAD_REASONS), detail: z.string() }),
    ]),
  ),
});

type Saved = z.infer<typeof savedSchema>;

export function saveSnapshot(cluster: Cluster, state: ClusterState): Saved {
  const { takenAt, kubernetesVersion, exhaustive, showsManagedFields } = state;
  const reads: [string, Read<unknown[]>][] = [
    ...ALL_KINDS.map((kind): [string, Read<unknown[]>] => [kind, state[kind]]),
    ...Object.entries(state.survey ? { workloads: state.survey.pods, nodes: state.survey.nodes } : {}),
  ];
  const lists = reads.map(([name, list]) => [
    name,
    list.ok ? { items: list.value } : { unread: list.reason, detail: list.detail },
  ]);
  return {
    kind: KIND,
    schemaVersion: 1,
    cluster,
    takenAt: takenAt === undefined ? null : iso(takenAt),
    kubernetesVersion,
    exhaustive,
    showsManagedFields,
    lists: Object.fromEntries(lists),
  };
}

export const isSavedSnapshot = (document: unknown): boolean => isRecord(document) && document.kind === KIND;

export function restoreSnapshot(document: unknown, file: string): ClusterState {
  function parse<T>(schema: z.ZodType<T>, value: unknown, prefix = ''): T {
    const parsed = schema.safeParse(value);
    if (!parsed.success) throw new InputError(`${file}: ${prefix}${describeIssues(parsed.error)}`);
    return parsed.data;
  }

  const { lists, takenAt, kubernetesVersion, exhaustive, showsManagedFields } = parse(savedSchema, document);
  function restore<T>(name: string, { kind, schema }: { kind: string; schema: z.ZodType<T> }): Read<T[]> {
    const list = lists[name] ?? { unread: 'not-given', detail: `the dump has no ${kind}` };
    return 'items' in list
      ? read(parse(z.array(schema), list.items, `lists.${name}.`))
      : restoreUnread(list.unread, list.detail);
  }
  const survey = {
    pods: restore('workloads', { kind: 'Pod', schema: workloadSchema }),
    nodes: restore('nodes', { kind: 'Node', schema: nodeSchema }),
  };
  return {
    ...listsFrom((kind) => restore(kind, KINDS[kind])),
    survey,
    takenAt: parseTime(takenAt),
    kubernetesVersion,
    exhaustive,
    showsManagedFields,
  };
}
