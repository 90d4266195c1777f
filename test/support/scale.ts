import { inject } from 'vitest';

/** A count or a size: whole in the `thorough` project, and a tenth in `unit`. List the file in vitest.config.ts. */
export const scaled = (amount) => (inject('thorough') ? amount : Math.ceil(amount / 10));
