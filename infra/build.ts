import { bundleCommandLine } from './bundle.ts';

await bundleCommandLine();
