const HIDDEN = '[redacted]';

/** Each keeps its first group, the label, and hides what follows it. */
const SECRETS = [
  /(Encoded authorization failure message: ?)[^\s"]+/g,
  /(\b(?:Bearer|Basic) )[\w.~+/=-]{16,}/g,
  /((?:password|passwd|token|signature|credential|(?:secret|api|access|private)[_-]?(?:access[_-]?)?key|client[_-]?secret|[_-]secret)(?:=|\\?": ?)\\?"?)[^\s"&,;\\]+/gi,
  /((?:password|(?:session|security|auth|access)[_-]?token|secret[_-]?access[_-]?key|api[_-]?key): )[^\s",;]+/gi,
  /(:\/\/)[^\s/:@]{1,200}:[^\s/@]{1,200}(?=@)/g,
  /(hooks\.slack\.com\/)[\w/-]+/g,
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/g,
  /()\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}|k8s-aws-v1\.[\w-]+|xox[a-z]-[\w-]+|gh[pousr]_\w{20,}|eyJ[\w-]{10,}(?:\.[\w-]+){0,2})/g,
];

/** Hides tokens, keys and encoded authorization messages in text from a log or a cluster. */
export const redact = (text: string): string =>
  // A search that finds nothing is several times as fast as a replacement that does.
  SECRETS.reduce((clean, secret) => (clean.search(secret) < 0 ? clean : clean.replace(secret, `$1${HIDDEN}`)), text);
