import { createHash } from 'node:crypto';

export const sha256 = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex');

/** A short, opaque name for a tuple: the same parts always give the same id. */
export const idOf = (...parts: (string | number)[]): string => sha256(JSON.stringify(parts)).slice(0, 20);
