import { quote } from 'shlex';

export type Word = string | number | readonly string[];

/** A shell command whose interpolated values stay single words. A list becomes one word per item. */
export function sh(parts: TemplateStringsArray, ...values: Word[]): string {
  const quoted = values.map((value) =>
    [value]
      .flat()
      .map((word) => quote(String(word)))
      .join(' '),
  );
  return String.raw({ raw: parts }, ...quoted);
}
