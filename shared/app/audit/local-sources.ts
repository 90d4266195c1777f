import { latest } from '../../base/time.ts';
import type { Cluster } from '../../core/model/cluster.ts';
import { NO_LOG } from '../../core/model/log.ts';
import { unread } from '../../core/model/read.ts';
import { unreadState } from '../../core/model/state.ts';
import { coverageOf, endOf } from '../../io/logs/files/coverage.ts';
import { readLogFiles } from '../../io/logs/files/read-log-files.ts';
import type { Source } from './source.ts';

interface Files {
  paths: string[];
  /** Default: for files alone, the newest time in them. */
  at?: number;
  warn(message: string): void;
}

/** Reads the cluster's state from a dump. Without one, the state is unread. */
export function dumpSource(cluster: Cluster, { paths, at, warn }: Files): Source {
  return {
    cluster,
    origin: { type: 'files' },
    async read() {
      if (paths.length === 0) return { at, state: unreadState(unread('not-given', 'no dump was given')), logs: NO_LOG };
      // An audit of a log alone is spared the loading of the YAML parser.
      const { readDump } = await import('../../io/dumps/read-dump.ts');
      const state = await readDump(paths, warn);
      return { at: at ?? state.takenAt, state, logs: NO_LOG };
    },
  };
}

/** Takes the controller's log from files, whatever gives the cluster's state. */
export function withLogFiles(source: Source, { paths, at: fixed, warn }: Files): Source {
  return {
    ...source,
    async read(record, listener) {
      const input = await source.read(record, listener);
      if ('departed' in input) return input;
      const isLive = source.origin.type !== 'files';
      const knownAt = fixed ?? input.at ?? (isLive ? Date.now() : undefined);
      const files = await readLogFiles(paths, listener, { until: fixed, knownAt, warn });
      const end = endOf(files, knownAt);
      // A dump is audited at a later time than its own only if more than one log line is that late.
      const newestInFiles = knownAt === undefined ? files.to : latest([knownAt, end]);
      const at = fixed ?? (isLive ? knownAt : newestInFiles);

      const cursor = input.cursor ?? record?.cursor;
      const logs = coverageOf(files, { end: end && Math.min(end, at ?? end), earlier: cursor?.files });
      if (!logs.ok) warn(`${logs.detail}, so the checks that need its log are unknown`);
      return { ...input, at, logs, cursor: logs.ok ? { ...cursor, files: logs.value.trusted } : cursor };
    },
  };
}
