/** A step between lines and records. It may hold items back until it sees what follows, or until `end`. */
export interface Stage<T> {
  add(item: T): void;
  /** Passes on what it holds, and ends the stages after it. */
  end(): void;
}
