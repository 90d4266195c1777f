/** Takes a line out of whatever a log shipper or container runtime wrapped it in. */
import { isRecord, parseJson } from '../text.ts';
import { parseTime } from '../time.ts';

/** The container that wrote a line, as far as the shipper says. */
export interface Emitter {
  pod: string;
  namespace?: string;
  container?: string;
  cluster?: string;
}

export interface Unwrapped {
  /** The controller's line: parsed if it is JSON, else its text. */
  line: Record<string, unknown> | string;
  emitter?: Emitter;
  /** When the runtime or kubectl stamped it. */
  time?: number;
}

/** `kubectl logs --prefix`, then `--timestamps` or the CRI's own prefix. A console record's time is not one. */
const PREFIX =
  /^(?:\[pod\/[^\]\s]{1,320}\] )?(?:(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) (?! *[A-Z]{4,6}\s)(?:std(?:out|err) [FP] )?)?/;

export function unwrap(event: string, depth = 0): Unwrapped {
  const [prefix = '', stamp] = event.startsWith('{') ? [] : (PREFIX.exec(event) ?? []);
  const time = parseTime(stamp);
  const text = event.slice(prefix.length);
  const json = text.trimStart().startsWith('{') ? parseJson(text) : undefined;
  if (!isRecord(json)) return { line: text, time };

  const emitter = emitterIn(json);
  const inner = depth < 2 ? innerLine(json) : undefined;
  if (inner === undefined) return { line: json, emitter, time };
  // Only the outermost envelope is the shipper's word. Any pod can print one that names another.
  const unwrapped = typeof inner === 'string' ? unwrap(inner.replace(/\n$/, ''), depth + 1) : { line: inner };
  return { line: unwrapped.line, emitter, time: unwrapped.time ?? parseTime(json.time) ?? time };
}

function innerLine(envelope: Record<string, unknown>): Unwrapped['line'] | undefined {
  // Fargate's filter merges the controller's own keys into the envelope.
  if ('level' in envelope && !('log' in envelope)) return undefined;
  const vectorLine = 'source_type' in envelope || 'kubernetes' in envelope ? envelope.message : undefined;
  return [envelope.log_processed, envelope.data, envelope.log, envelope.body, vectorLine].find(
    (candidate) => typeof candidate === 'string' || isRecord(candidate),
  );
}

function emitterIn({ kubernetes, resource }: Record<string, unknown>): Emitter | undefined {
  const fields = isRecord(resource) && isRecord(resource.attributes) ? resource.attributes : (kubernetes ?? resource);
  if (!isRecord(fields)) return undefined;
  const first = (...keys: string[]): string | undefined =>
    keys.map((key) => fields[key]).find((value) => typeof value === 'string');
  const pod = first('pod_name', 'k8s.pod.name');
  if (!pod) return undefined;
  return {
    pod,
    namespace: first('namespace_name', 'pod_namespace', 'k8s.namespace.name'),
    container: first('container_name', 'k8s.container.name'),
    cluster: first('k8s.cluster.name'),
  };
}

/** Most shippers name a stream after the kubelet's file: `<pod>_<namespace>_<container>-<id>`. */
export function emitterOfStream(stream: string): Emitter | undefined {
  const [, pod, namespace, container] =
    /(?:^|containers\.)([a-z0-9-]+)_([a-z0-9-]+)_([a-z0-9-]+)-[0-9a-f]{64}(?:\.log)?$/.exec(stream) ?? [];
  return pod ? { pod, namespace, container } : undefined;
}
