/** Each repeat in these patterns is bounded or consumes what it scans, so the time is linear in the text. */
const HIDDEN = '[redacted]';

const anyOf = (...patterns: RegExp[]): string => `(?:${patterns.map(({ source }) => source).join('|')})`;

/** Suffixes of names whose value is always a secret. */
const SURE_LABEL = anyOf(
  /pass(?:word|wd|phrase)|pwd/,
  /(?:secret|api|access|private|signing)[_-]?key/,
  /(?:session|security)[_-]?token/,
  /client[_-]?secret/,
);

/** These also end a clause of a wrapped error. `:secret:` is part of an ARN, and `ExpiredToken` is an error code. */
const DOUBTFUL_LABEL = anyOf(
  /token(?<!(?:Expired|Invalid\w{0,20})Token)/,
  /secret(?<!:secret)/,
  /signature|credentials?/,
  /authorization/,
);

/** How the rest of an error begins, as in `fetching token: unable to read the file`. */
const PROSE = anyOf(
  /(?:failed|failure|unable|error|cannot|can't|could|couldn't|invalid|missing|expired|unexpected|unauthorized|forbidden)(?![^\s,.])/,
  /(?:the|no|not|access|permission|open|read|get|post|put|dial|context|operation|request|secrets?|tokens?|serviceaccounts?)(?![^\s,.])/,
  /[a-z]{1,40}: /,
);

const LABEL = `(?:${SURE_LABEL}|${DOUBTFUL_LABEL}(?!: ${PROSE}))`;

/** JSON inside a JSON string has its quotes escaped, once for each level. */
const QUOTE = /\\{0,7}["']/.source;
const SEPARATOR = String.raw`(?:${QUOTE})?(?:[ \t]{0,20}(?:=>|:=|[:=]|%3D)[ \t]{0,20}|>)`;
const SCHEME = /(?:\[?(?:Bearer|Basic|Token) )?/.source;

/** A quoted value ends at its closing quote, and a bare one at a space or where the next pair of a list begins. */
const QUOTED_VALUE = String.raw`(?:(?!(?<!\\)\k<quote>).)+`;
const BARE_VALUE = String.raw`(?:[^\s"'\\<&,;]|['&,;](?![\w-]{1,40}=|[\s"]|$))+`;

const valueAfter = (label: string): RegExp =>
  RegExp(
    String.raw`(${label}(?:\[?(?<quote>${QUOTE}))?)(?:(?<=["'])${QUOTED_VALUE}|(?<!["'])${SCHEME}${BARE_VALUE})`,
    'gi',
  );

const KNOWN_FORM = anyOf(
  /(?:AKIA|ASIA)[A-Z0-9]{16}/,
  /(?:IQoJb3JpZ2lu|F[a-zA-Z]oGZXIvYXdz)[\w+/=]+/, // AWS session tokens
  /k8s-aws-v1\.[\w-]+/,
  /eyJ[\w-]{10,}(?:\.[\w-]+){0,2}/, // JSON web tokens
  /(?:xox[a-z]|xapp)-[\w-]+/, // Slack
  /gh[pousr]_\w{20,}|github_pat_\w+|glpat-[\w-]+|npm_\w{36}/,
);

/** Each keeps its first group, the label, and hides what follows it. */
const SECRETS = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/gs,
  /(Encoded authorization failure message: ?)[^\s"]+/g,
  valueAfter(`(?:${LABEL}${SEPARATOR}|--[a-z-]{0,40}${LABEL} (?!-))`),
  RegExp(String.raw`(\bbearer )(?!${PROSE}|auth)[\w.~+/=-]+`, 'gi'),
  /(\bBasic )[\w.~+/=-]{16,}/g,
  /(:\/\/)[^\s/"]+(?=@(?!sha256:))/g,
  /(hooks\.slack\.com\/)[\w/-]+/g,
  RegExp(String.raw`()\b${KNOWN_FORM}`, 'g'),
];

/** Hides tokens, keys and encoded authorization messages in text from a log or a cluster. */
export const redact = (text: string): string =>
  // A search that finds nothing is several times as fast as a replacement that does.
  SECRETS.reduce((clean, secret) => (clean.search(secret) < 0 ? clean : clean.replace(secret, `$1${HIDDEN}`)), text);
