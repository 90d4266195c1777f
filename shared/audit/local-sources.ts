import { readLogFiles } from '../logs/files.ts';
import type { Cluster } from '../snapshot/cluster.ts';
import { NO_LOG } from '../snapshot/log.ts';
import { read, unread } from '../snapshot/read.ts';
import { unreadState } from '../snapshot/state.ts';
import { listed } from '../text.ts';
import { latest } from '../time.ts';
import type { Source } from './source.ts';

interface Files {
  paths: string[];
  /** Default: for files alone, the newest time in them. */
  at?: number;
  warn(message: string): void;
}

/** A cluster as a dump shows it, or as nothing shows it if there is no dump. */
export function dumpSource(cluster: Cluster, { paths, at, warn }: Files): Source {
  return {
    cluster,
    origin: { type: 'files' },
    async read() {
      if (paths.length === 0) return { at, state: unreadState(unread('not-given', 'no dump was given')), logs: NO_LOG };
      // An audit of a log alone is spared the loading of the YAML parser.
      const { readDump } = await import('../cluster/dump.ts');
      const state = await readDump(paths, warn);
      return { at: at ?? state.takenAt, state, logs: NO_LOG };
    },
  };
}

/** Takes the controller's log from files, whatever gives the cluster's state. */
export function withLogFiles(source: Source, { paths, at: fixed, warn }: Files): Source {
  return {
    ...source,
    async read(memory, listener) {
      const reading = await source.read(memory, listener);
      if ('departed' in reading) return reading;
      const { names, from, to } = await readLogFiles(paths, listener, { until: fixed, warn });
      const at = fixed ?? (source.origin.type === 'files' ? latest([reading.at, to]) : reading.at);
      // Whoever hands over a file vouches for it, up to the time of the audit.
      const trusted = { from: Number.NEGATIVE_INFINITY, to: at ?? Date.now() };
      return { ...reading, at, logs: read({ source: listed(names), from, to, trusted, incremental: false }) };
    },
  };
}
