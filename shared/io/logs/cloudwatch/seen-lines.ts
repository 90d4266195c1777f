import { OVERLAP, type Progress } from '../../../core/model/log-cursor.ts';

const MAX_SEEN = 2000;

export interface SeenLine {
  fingerprint: string;
  timestamp: number;
}

/** The lines that have been counted, so that overlapping scans count each once. */
export class SeenLines {
  readonly #seen: Map<string, number>;
  readonly #countedTo: number;

  constructor({ seen = {}, countedTo = 0 }: Partial<Progress> = {}) {
    this.#seen = new Map(Object.entries(seen));
    this.#countedTo = countedTo;
  }

  has({ fingerprint, timestamp }: SeenLine): boolean {
    return timestamp <= this.#countedTo || this.#seen.has(fingerprint);
  }

  /** Returns whether the line is new. */
  add(line: SeenLine): boolean {
    if (this.has(line)) return false;
    this.#seen.set(line.fingerprint, line.timestamp);
    return true;
  }

  /** Keeps the newest fingerprints that a scan resuming from `readTo` can meet. */
  progress(readTo: number): Progress {
    const needed = [...this.#seen].filter(([, time]) => time >= readTo - OVERLAP).sort((a, b) => b[1] - a[1]);
    return {
      readTo,
      seen: Object.fromEntries(needed.slice(0, MAX_SEEN)),
      countedTo: Math.max(this.#countedTo, needed[MAX_SEEN]?.[1] ?? 0),
    };
  }
}
