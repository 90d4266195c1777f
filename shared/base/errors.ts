import type * as z from 'zod';

/** Something that the user can correct. Its message names the cause, and is shown without a stack trace. */
export class InputError extends Error {
  override name = 'InputError';
}

export function messageOf(error: unknown): string {
  // Node reports a failed connection to a dual-stack host as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node system error, or else the name of any other. */
export function codeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return 'code' in error && typeof error.code === 'string' ? error.code : error.name;
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}
