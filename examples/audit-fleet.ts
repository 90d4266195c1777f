/** `npm start`: audits each invented cluster in fleet/ with the command line, just as a user would. */

import { EXIT, processTerminal } from '../cli/output/terminal.ts';
import { run } from '../cli/program.ts';

const STORE = '.karpwatch';
const terminal = processTerminal();

const auditOf = (name: string): string[] => [
  'audit',
  ...['--name', name],
  ...['--snapshot', `examples/fleet/${name}/cluster.yaml`],
  ...['--logs', `examples/fleet/${name}/karpenter.log`],
  ...['--store', STORE],
];

for (const name of ['payments', 'batch', 'analytics', 'storefront']) {
  terminal.out(`\n$ karpwatch ${auditOf(name).join(' ')}\n\n`);
  if ((await run(auditOf(name), terminal)) === EXIT.couldNotRun) process.exit(EXIT.couldNotRun);
}

terminal.out(`
Findings and history are kept in ${STORE}/. Look at them, or at a cluster of your own:
  npx karpwatch status --store ${STORE}
  npx karpwatch history report --store ${STORE}
  npx karpwatch audit

Next, ask about any Karpenter error that you have to hand:
  npx karpwatch explain 'with fleet error(s), VcpuLimitExceeded: your current vCPU limit of 64'
`);
