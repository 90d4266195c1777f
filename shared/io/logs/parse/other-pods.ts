import { CONTROL_PLANE, type Emitter } from './envelope.ts';
import type { ParsedLine } from './line.ts';
import type { ParsedEntry } from './multiline.ts';
import type { Stage } from './stage.ts';

const MAX_DOUBTFUL = 5000;
const MAX_SIGNERS = 1000;

const isNamedKarpenter = ({ pod, container = 'controller' }: Emitter): boolean =>
  pod.includes('karpenter') && ['controller', 'webhook', 'karpenter'].includes(container);

/** Karpenter's records name their commit and logger, and its panics its packages. */
const isSigned = ({ commit, fields, text }: ParsedLine): boolean =>
  fields
    ? commit !== undefined && typeof fields.logger === 'string'
    : /\/karpenter[\w@.-]{0,80}\/(?:pkg|cmd)\//.test(text);

const KARPENTERS_LOGGER = /^(?:controller|webhook|fallback)(?:$|\.|-logger)/;

/** Whether this can only be the controller's own log. The API server's, for one, names Karpenter too. */
export function isFromController({ emitter, record }: ParsedEntry): boolean {
  if (emitter) return !CONTROL_PLANE.test(emitter.pod);
  const { commit, fields } = record;
  if (!fields) return isSigned(record);
  return 'message' in fields && (commit !== undefined || KARPENTERS_LOGGER.test(String(fields.logger)));
}

/** What kubectl and the AWS CLI print when they cannot fetch a log, which `2>&1` saves in its place. */
const CLIENT_ERROR =
  /^(?:error: You must be logged in|Unable to connect to the server|The connection to the server|Error from server \(\w+\): (?:pods|deployments\.apps|namespaces|container|previous terminated) |An error occurred \(\w+\) when calling|(?:"Unhandled Error" err=")?couldn't get current server API group list)/;

/** Most Go programs log their text under `msg`. Of Karpenter's loggers, only Knative's fallback does. */
function isForeign({ commit, fields, text }: ParsedLine): boolean {
  if (!fields) return CLIENT_ERROR.test(text);
  const underMsg = 'msg' in fields && !('message' in fields);
  return underMsg && !commit && !KARPENTERS_LOGGER.test(String(fields.logger)) && !text.includes('karpenter');
}

/**
 * Drops the records of other workloads, which log the same webhook errors. A pod that is not named after Karpenter is
 * believed only if it writes as Karpenter does and the file shows no pod that is.
 */
export function droppingOtherPods(next: Stage<ParsedEntry>): Stage<ParsedEntry> {
  let foundByName = false;
  let doubtful: ParsedEntry[] = [];
  const signers = new Set<string>();
  const writerOf = ({ emitter }: ParsedEntry): string => `${emitter?.pod}/${emitter?.container}`;

  function release(): void {
    if (!foundByName) for (const entry of doubtful) if (signers.has(writerOf(entry))) next.add(entry);
    doubtful = [];
    if (signers.size > MAX_SIGNERS) signers.clear();
  }

  return {
    add(entry) {
      const { emitter, record } = entry;
      if (!emitter) {
        if (!isForeign(record)) next.add(entry);
      } else if (CONTROL_PLANE.test(emitter.pod)) {
        if (record.text.includes('karpenter')) next.add(entry);
      } else if (isNamedKarpenter(emitter)) {
        foundByName = true;
        next.add(entry);
      } else if (!foundByName) {
        if (isSigned(record)) signers.add(writerOf(entry));
        if (doubtful.push(entry) >= MAX_DOUBTFUL) release();
      }
    },
    end() {
      release();
      next.end();
    },
  };
}
