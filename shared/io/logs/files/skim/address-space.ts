import { readFileSync } from 'node:fs';

/**
 * Whether `ulimit -v` is set. V8 reserves 10 GB of addresses for WebAssembly and hundreds of megabytes for a thread, and
 * aborts the process if too few are left.
 */
export function isAddressSpaceLimited(): boolean {
  try {
    return /^Max address space +\d/m.test(readFileSync('/proc/self/limits', 'utf8'));
  } catch {
    return false;
  }
}
