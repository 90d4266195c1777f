import { CONTROL_PLANE, type Emitter } from '../envelope.ts';
import type { ParsedLine } from '../line.ts';
import type { Entry } from './spread-records.ts';
import type { Stage } from './stage.ts';

const MOST_DOUBTFUL = 5000;
const MOST_SIGNERS = 1000;

const isNamedKarpenter = ({ pod, container = 'controller' }: Emitter): boolean =>
  pod.includes('karpenter') && ['controller', 'webhook', 'karpenter'].includes(container);

/** Karpenter's records name their commit and logger, and its panics its packages. */
const isSigned = ({ commit, fields, text }: ParsedLine): boolean =>
  fields
    ? commit !== undefined && typeof fields.logger === 'string'
    : /\/karpenter[\w@.-]{0,80}\/(?:pkg|cmd)\//.test(text);

/**
 * Drops the records of other workloads, which log the same webhook errors. A pod that is not named after Karpenter is
 * believed only if it writes as Karpenter does and the file shows no pod that is.
 */
export function droppingStrangers(next: Stage<Entry>): Stage<Entry> {
  let foundByName = false;
  let doubtful: Entry[] = [];
  const signers = new Set<string>();
  const writerOf = ({ emitter }: Entry): string => `${emitter?.pod}/${emitter?.container}`;

  function release(): void {
    if (!foundByName) for (const entry of doubtful) if (signers.has(writerOf(entry))) next.add(entry);
    doubtful = [];
    if (signers.size > MOST_SIGNERS) signers.clear();
  }

  return {
    add(entry) {
      const { emitter, record } = entry;
      if (!emitter) return next.add(entry);
      if (CONTROL_PLANE.test(emitter.pod)) {
        if (record.text.includes('karpenter')) next.add(entry);
      } else if (isNamedKarpenter(emitter)) {
        foundByName = true;
        next.add(entry);
      } else if (!foundByName) {
        if (isSigned(record)) signers.add(writerOf(entry));
        if (doubtful.push(entry) >= MOST_DOUBTFUL) release();
      }
    },
    end() {
      release();
      next.end();
    },
  };
}
