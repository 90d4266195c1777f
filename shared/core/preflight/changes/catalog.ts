import { AFTER_V1 } from './after-v1.ts';
import { ANY_RELEASE } from './any-release.ts';
import type { Change } from './change.ts';
import { KUBERNETES } from './kubernetes.ts';
import { LEAVING_ALPHA } from './leaving-alpha.ts';
import { REACHING_V1 } from './reaching-v1.ts';

export const CHANGES: readonly Change[] = [
  ...ANY_RELEASE,
  ...LEAVING_ALPHA,
  ...REACHING_V1,
  ...AFTER_V1,
  ...KUBERNETES,
];
