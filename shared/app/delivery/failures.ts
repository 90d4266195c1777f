/** How a destination can fail. Any other error counts as transient, and is retried with backoff. */

/** Trying again would get the same answer, until a person changes something. */
export class Refused extends Error {
  override name = 'Refused';
}

export class RateLimited extends Error {
  override name = 'RateLimited';
  readonly retryAfter: number;

  constructor(message: string, retryAfter: number) {
    super(message);
    this.retryAfter = retryAfter;
  }
}
