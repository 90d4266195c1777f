/** A thread takes as long to start as the program does to load, so the two overlap. A wrong guess costs only time. */
import { startEarly } from '../shared/io/logs/files/skim/thread.ts';

startEarly(process.argv.filter((_, index, all) => all[index - 1] === '--logs'));
