/** A step between lines and records. It may buffer items until it sees what follows, or until `end`. */
export interface Stage<T> {
  add(item: T): void;
  /** Passes on any buffered items, and ends the stages after it. */
  end(): void;
}
