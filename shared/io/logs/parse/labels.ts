/** Who wrote a line, where stern or `kubectl cluster-info dump` says so outside the line itself. */
import { type Emitter, plainText, type Unwrapped, unwrap } from './envelope.ts';

const SECTION = /^==== (START|END) logs for container (\S{1,63}) of pod ([^/\s]{1,63})\/(\S{1,253}) ====\s*$/;
/** `cluster-info dump` prints the cluster's objects too, and their events quote other workloads' errors. */
const OBJECT_LIST = /^ {0,4}"?kind"?: "?[A-Z]\w{1,40}List"?,?\s*$/;

const NAME = '[a-z0-9][a-z0-9.-]{0,252}';
const POD_AND_CONTAINER = `(?<pod>${NAME}-[a-z0-9]{1,10}) (?<container>${NAME})(?: |$)`;
/** stern puts the namespace first when it follows more than one. */
const STERN_LABELS = [RegExp(`^${POD_AND_CONTAINER}`), RegExp(`^(?<namespace>${NAME}) ${POD_AND_CONTAINER}`)];
const RECORD_START = /^(?:\{\s?"|\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|[IWEF]\d{4} \d\d:)/;
const DEPLOYMENT_POD_SUFFIX = /-[b-z2-9]{8,10}-[b-z2-9]{5}$/;
/** stern says when it starts and stops following a container. */
const STERN_NOTICE = /^[+-] (?:\S+ ){1,2}› \S+\s*$/;

/** Returns a function that unwraps one file's lines in order. It gives undefined for a line that is not part of a log. */
export function labelReader(): (line: string) => Unwrapped | undefined {
  let section: Emitter | undefined;
  let amongObjects = false;
  let sternLabel: RegExp | undefined;

  function labelled(line: string): Unwrapped {
    sternLabel ??= STERN_LABELS.find((label) => isSurelyLabelled(line, label));
    const match = sternLabel?.exec(line);
    const { pod, namespace, container } = match?.groups ?? {};
    if (!match || !pod) return unwrap(line);
    return { ...unwrap(line.slice(match[0].length)), emitter: { pod, namespace, container } };
  }

  return (raw) => {
    if (!section && !amongObjects && raw.startsWith('{')) return unwrap(raw);
    const line = plainText(raw);
    const [, edge, container, namespace, pod] = SECTION.exec(line) ?? [];
    if (pod) {
      section = edge === 'START' ? { pod, namespace, container } : undefined;
      return undefined;
    }
    if (section) return { ...unwrap(line), emitter: section };
    amongObjects ||= OBJECT_LIST.test(line);
    return amongObjects || STERN_NOTICE.test(line) ? undefined : labelled(line);
  };
}

/** A few words in lower case could also be the start of a sentence. */
function isSurelyLabelled(line: string, label: RegExp): boolean {
  const match = label.exec(line);
  if (!match) return false;
  const { pod = '', namespace } = match.groups ?? {};
  return RECORD_START.test(line.slice(match[0].length)) || (!namespace && DEPLOYMENT_POD_SUFFIX.test(pod));
}
