import { CONTROL_PLANE, type Emitter } from './envelope.ts';
import type { ParsedLine } from './line.ts';
import type { EmittedRecord } from './multiline.ts';
import type { Stage } from './stage.ts';

const MAX_UNATTRIBUTED = 5000;
const MAX_KARPENTER_LIKE = 1000;

const isNamedKarpenter = ({ pod, container = 'controller' }: Emitter): boolean =>
  pod.includes('karpenter') && ['controller', 'webhook', 'karpenter'].includes(container);

/** Karpenter's records name their commit and logger, and its panics its packages. */
const looksLikeKarpenter = ({ commit, fields, text }: ParsedLine): boolean =>
  fields
    ? commit !== undefined && typeof fields.logger === 'string'
    : /\/karpenter[\w@.-]{0,80}\/(?:pkg|cmd)\//.test(text);

const KARPENTER_LOGGER = /^(?:controller|webhook|fallback)(?:$|\.|-logger)/;

/** Whether this can only be the controller's own log. The API server's, for one, names Karpenter too. */
export function isFromController({ emitter, record }: EmittedRecord): boolean {
  if (emitter) return !CONTROL_PLANE.test(emitter.pod);
  const { commit, fields } = record;
  if (!fields) return looksLikeKarpenter(record);
  return 'message' in fields && (commit !== undefined || KARPENTER_LOGGER.test(String(fields.logger)));
}

/** What kubectl and the AWS CLI print when they cannot fetch a log, which `2>&1` saves in its place. */
const CLIENT_ERROR =
  /^(?:error: You must be logged in|Unable to connect to the server|The connection to the server|Error from server \(\w+\): (?:pods|deployments\.apps|namespaces|container|previous terminated) |An error occurred \(\w+\) when calling|(?:"Unhandled Error" err=")?couldn't get current server API group list)/;

/** Most Go programs log their text under `msg`. Of Karpenter's loggers, only Knative's fallback does. */
function isFromOtherProgram({ commit, fields, text }: ParsedLine): boolean {
  if (!fields) return CLIENT_ERROR.test(text);
  const underMsg = 'msg' in fields && !('message' in fields);
  return underMsg && !commit && !KARPENTER_LOGGER.test(String(fields.logger)) && !text.includes('karpenter');
}

/**
 * Drops the records of other workloads, which log the same webhook errors. A pod that is not named after Karpenter is
 * accepted only if its records look like Karpenter's and no pod in the file has that name.
 */
export function droppingOtherPods(next: Stage<EmittedRecord>): Stage<EmittedRecord> {
  let foundByName = false;
  let unattributed: EmittedRecord[] = [];
  const karpenterLike = new Set<string>();
  const writerOf = ({ emitter }: EmittedRecord): string => `${emitter?.pod}/${emitter?.container}`;

  function flush(): void {
    if (!foundByName) for (const item of unattributed) if (karpenterLike.has(writerOf(item))) next.add(item);
    unattributed = [];
    if (karpenterLike.size > MAX_KARPENTER_LIKE) karpenterLike.clear();
  }

  return {
    add(item) {
      const { emitter, record } = item;
      if (!emitter) {
        if (!isFromOtherProgram(record)) next.add(item);
      } else if (CONTROL_PLANE.test(emitter.pod)) {
        if (record.text.includes('karpenter')) next.add(item);
      } else if (isNamedKarpenter(emitter)) {
        foundByName = true;
        next.add(item);
      } else if (!foundByName) {
        if (looksLikeKarpenter(record)) karpenterLike.add(writerOf(item));
        if (unattributed.push(item) >= MAX_UNATTRIBUTED) flush();
      }
    },
    end() {
      flush();
      next.end();
    },
  };
}
