/** What ../skim.ts supplies. */

export declare function keepLine(start: usize, end: usize): void;
/** Called for a run of more than one line. */
export declare function endRun(start: usize, lastLine: usize, end: usize): void;
