/** A test file that imports this runs twice: in part in the `unit` project, and in full in `thorough`. */
import { inject } from 'vitest';

/** For `test.runIf`, on a test that takes seconds and has no smaller form. */
export const thorough = inject('thorough') === true;

/** A count of generated cases, or a size, of which `unit` takes a tenth. */
export const scaled = (amount) => (thorough ? amount : Math.ceil(amount / 10));
