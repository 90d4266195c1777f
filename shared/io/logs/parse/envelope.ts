/** Takes a line out of whatever a log shipper, container runtime or command wrapped it in. */

import { stripVTControlCharacters } from 'node:util';
import { isRecord, parseJson } from '../../../base/json.ts';
import { parseTime } from '../../../base/time.ts';
import { nestsTooDeep } from '../../files/limits.ts';
import { withPlainSpaces } from '../../files/pasted.ts';

/** The container that wrote a line, as far as the shipper says. */
export interface Emitter {
  pod: string;
  namespace?: string;
  container?: string;
  cluster?: string;
  node?: string;
}

export interface Unwrapped {
  /** The controller's line: parsed if it is JSON, else its text. */
  line: Record<string, unknown> | string;
  emitter?: Emitter;
  /** When the runtime or kubectl stamped it. */
  time?: number;
  /** `stdout` or `stderr`. */
  channel?: string;
  /** The runtime cut the line here, and the rest follows on the same channel. */
  partial?: boolean;
}

export const isBlank = ({ line }: Unwrapped): boolean => typeof line === 'string' && line.trim() === '';

const MAX_ENVELOPE_DEPTH = 3;
const MAX_STREAM_NAME_LENGTH = 512;
/** Where Docker cuts a line. It marks the last part only by its newline. */
const DOCKER_LINE_BYTES = 16_384;

const KUBECTL_PREFIX = /^\[pod\/([^/\]\s]{1,253})\/([^\]\s]{1,63})\] ?/;
/** From `--timestamps`, the runtime, `aws logs tail` or a log viewer. A console record's own time is not one. */
const STAMP =
  /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?)(?:[ \t]|$)(?![ \t]*(?:DEBUG|INFO|WARN|ERROR|D?PANIC|FATAL)\s)/;
const RUNTIME_TAG = /^(stdout|stderr) ([FP])(?: |$)/;
/** `aws logs tail` prints microseconds and UTC's offset, then the stream. */
const TAIL_STAMP = /\.\d{3}000\+00:00$|:\d\d:\d\d\+00:00$/;
const TAIL_STREAM = /^[\w./#[\]$-]{0,255}[-./_][\w./#[\]$-]{0,256}(?: |$)/;
/** `filter-log-events --output text` prints the event's id, ingestion time, stream, message and time. */
const TEXT_EVENT = /^EVENTS\t\d+\t\d+\t(?<logStreamName>[^\t]+)\t(?<message>.*)\t(?<timestamp>\d{13})$/;

export const plainText = (line: string): string =>
  withPlainSpaces(line.includes('\x1b') ? stripVTControlCharacters(line) : line);

export function unwrap(event: string, depth = 0): Unwrapped {
  const plain = plainText(event);
  const outer: Unwrapped & Rest = plain.startsWith('{') ? { line: plain } : withoutPrefixes(plain);
  const json = (depth === 0 && TEXT_EVENT.exec(plain)?.groups) || objectIn(outer.line);
  if (!json) return outer;

  const inner = (depth === 0 && unwrapEvent(json)) || unwrapObject(json, depth);
  // Only the outermost envelope comes from the shipper. Any pod can print one that names another.
  inner.emitter = outer.emitter ?? inner.emitter;
  inner.time ??= outer.time;
  inner.channel ??= outer.channel;
  return inner;
}

/** Opens a CloudWatch event as the AWS CLI, the console or Logs Insights saved it, if `row` is one. */
export function unwrapEvent(row: Record<string, unknown>): Unwrapped | undefined {
  const isEvent =
    !('level' in row) &&
    !('source_type' in row) &&
    ('timestamp' in row || 'logStreamName' in row) &&
    !('kubernetes' in row) &&
    !sternEmitter(row);
  const message = row['@message'] ?? (isEvent ? row.message : undefined);
  if (typeof message !== 'string' && !isRecord(message)) return undefined;

  const inner = typeof message === 'string' ? unwrap(message.replace(/\r?\n$/, ''), 1) : unwrapObject(message, 1);
  const stream = row['@logStream'] ?? row.logStreamName;
  return {
    ...inner,
    emitter: (typeof stream === 'string' ? emitterOfSavedStream(stream) : undefined) ?? inner.emitter,
    time: inner.time ?? eventTime(row['@timestamp'] ?? row.timestamp),
  };
}

export function unwrapObject(json: Record<string, unknown>, depth = 0): Unwrapped {
  const emitter = emitterIn(json) ?? sternEmitter(json);
  const inner = depth < MAX_ENVELOPE_DEPTH ? innerLine(json) : undefined;
  if (inner === undefined) return { line: json, emitter };

  const unwrapped = typeof inner === 'string' ? unwrap(inner.replace(/\r?\n$/, ''), depth + 1) : { line: inner };
  return {
    line: unwrapped.line,
    emitter,
    time: unwrapped.time ?? parseTime(json.time) ?? parseTime(json.timestamp),
    channel: unwrapped.channel ?? ifText(json.stream),
    partial: unwrapped.partial || isCut(json),
  };
}

/** The API counts milliseconds. Logs Insights prints UTC, without saying so. */
function eventTime(stamp: unknown): number | undefined {
  if (typeof stamp !== 'string' && typeof stamp !== 'number') return undefined;
  return /^\d{13}$/.test(String(stamp)) ? Number(stamp) : (parseTime(stamp) ?? parseTime(`${stamp}Z`));
}

/** What is left of a line. */
interface Rest {
  line: string;
}

function take(rest: Rest, prefix: RegExp): (string | undefined)[] {
  const match = prefix.exec(rest.line);
  if (match) rest.line = rest.line.slice(match[0].length);
  return match ?? [];
}

function withoutPrefixes(line: string): Unwrapped & Rest {
  const rest = { line };
  const [, pod, container] = take(rest, KUBECTL_PREFIX);
  const [, stamp] = take(rest, STAMP);
  const [stream] = stamp && TAIL_STAMP.test(stamp) && !STAMP.test(rest.line) ? take(rest, TAIL_STREAM) : [];
  const [, runtimeStamp] = stamp ? take(rest, STAMP) : [];
  const [, channel, tag] = stamp ? take(rest, RUNTIME_TAG) : [];
  return {
    line: rest.line,
    emitter: pod ? { pod, container } : stream ? emitterOfSavedStream(stream.trimEnd()) : undefined,
    time: parseTime(runtimeStamp ?? stamp),
    channel,
    partial: tag === 'P',
  };
}

/**
 * The line as a JSON object. A record may follow a label, such as a file's name from grep, and
 * one that was copied from a list keeps its comma.
 */
function objectIn(line: string): Record<string, unknown> | undefined {
  const start = line.indexOf('{');
  if (start < 0) return undefined;
  const isRecordStart = line.startsWith('{"level":', start);
  if (!isRecordStart && line.slice(0, start).trim() !== '') return undefined;
  const rest = line.slice(start).trimEnd();
  const json = (isRecordStart || start === 0) && rest.endsWith(',') ? rest.slice(0, -1) : rest;
  return json.endsWith('}') ? parseObject(json) : undefined;
}

/** An object too deep to walk safely stays text. */
export function parseObject(text: string): Record<string, unknown> | undefined {
  const json = parseJson(text);
  return isRecord(json) && !nestsTooDeep(json) ? json : undefined;
}

function innerLine(envelope: Record<string, unknown>): Unwrapped['line'] | undefined {
  // Fargate's filter merges the controller's own keys into the envelope.
  if ('level' in envelope && !('log' in envelope)) return undefined;
  const wrapsMessage = 'source_type' in envelope || 'kubernetes' in envelope || sternEmitter(envelope);
  const message = wrapsMessage ? envelope.message : undefined;
  return [envelope.log_processed, envelope.data, envelope.log, envelope.body, message].find(
    (candidate) => typeof candidate === 'string' || isRecord(candidate),
  );
}

function isCut({ _p, logtag, attributes, log }: Record<string, unknown>): boolean {
  const tag = _p ?? logtag ?? (isRecord(attributes) ? attributes.logtag : undefined);
  if (tag !== undefined) return tag === 'P';
  return typeof log === 'string' && !log.endsWith('\n') && Buffer.byteLength(log) === DOCKER_LINE_BYTES;
}

function emitterIn({ kubernetes, resource }: Record<string, unknown>): Emitter | undefined {
  const fields = isRecord(resource) && isRecord(resource.attributes) ? resource.attributes : (kubernetes ?? resource);
  if (!isRecord(fields)) return undefined;
  const pod = ifText(fields.pod_name ?? fields['k8s.pod.name']);
  if (!pod) return undefined;
  return {
    pod,
    namespace: ifText(fields.namespace_name ?? fields.pod_namespace ?? fields['k8s.namespace.name']),
    container: ifText(fields.container_name ?? fields['k8s.container.name']),
    cluster: ifText(fields['k8s.cluster.name']),
    node: ifText(fields.host ?? fields.pod_node_name ?? fields['k8s.node.name']),
  };
}

/** `stern -o json` has the longer keys, and `-o extjson` the shorter. */
function sternEmitter(json: Record<string, unknown>): Emitter | undefined {
  if ('level' in json || !('message' in json)) return undefined;
  const [pod, container] = [ifText(json.podName ?? json.pod), ifText(json.containerName ?? json.container)];
  return pod && container ? { pod, container, namespace: ifText(json.namespace) } : undefined;
}

const ifText = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** Most shippers name a stream after the kubelet's file: `<pod>_<namespace>_<container>-<id>`. */
export function emitterOfStream(stream: string): Emitter | undefined {
  if (stream.length > MAX_STREAM_NAME_LENGTH) return undefined;
  const [, pod, namespace, container] =
    /(?:^|containers\.)([a-z0-9-]+)_([a-z0-9-]+)_([a-z0-9-]+)-[0-9a-f]{64}(?:\.log)?$/.exec(stream) ?? [];
  return pod ? { pod, namespace, container } : undefined;
}

/** EKS names its own streams after the component. */
export const CONTROL_PLANE = /^(?:kube-apiserver|kube-scheduler|(?:kube|cloud)-controller-manager|authenticator)-/;

const emitterOfSavedStream = (stream: string): Emitter | undefined =>
  emitterOfStream(stream) ?? (CONTROL_PLANE.test(stream) ? { pod: stream } : undefined);
