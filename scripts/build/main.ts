import { bundleCommandLine } from './command-line.ts';

await bundleCommandLine();
