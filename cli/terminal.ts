export interface Terminal {
  /** Results. */
  out(text: string): void;
  /** Progress, warnings and errors. */
  err(text: string): void;
  columns?: number;
  colour?: boolean;
}

export const EXIT = { clean: 0, faultFound: 1, couldNotRun: 2 } as const;
