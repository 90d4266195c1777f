import type { Command } from 'commander';
import { adviceLines, hang, wrap } from '../../shared/app/delivery/plain-text.ts';
import type { DoctorCheck } from '../../shared/app/doctor/checks.ts';
import { addDeploymentOptions, type DeploymentOptions, homeOf } from '../options/deployment.ts';
import { EXIT, type Format, formatOption, jsonText, type Terminal, widthOf } from '../output/terminal.ts';

const LABELS = { ok: 'ok', broken: 'BROKEN', skipped: 'skipped' };

const EXAMPLES = `
Examples:
  karpwatch doctor                 discovery, the fleet topic, Slack and the bucket
  karpwatch doctor prod            and before those, the way into one cluster
  karpwatch doctor --test-notice

Exit codes: 0 no link is broken, 1 one is, 2 it could not ask.`;

export function addDoctor(program: Command, terminal: Terminal, exit: (code: number) => void): void {
  const command = program
    .command('doctor')
    .description('find the first broken link between a cluster and those who hear of it');
  addDeploymentOptions(command.argument('[cluster]', "an EKS cluster's name or ARN"))
    .option('--test-notice', 'send a harmless notice to the topics and to every Slack channel')
    .addOption(formatOption())
    .addHelpText('after', EXAMPLES)
    .action(
      async (cluster: string | undefined, options: DeploymentOptions & { testNotice?: boolean; format: Format }) => {
        const [home, { diagnose }] = await Promise.all([
          homeOf(options),
          import('../../shared/app/doctor/diagnose.ts'),
        ]);
        const links = await diagnose(home, cluster, options.testNotice ?? false);
        terminal.out(
          options.format === 'json' ? jsonText({ schemaVersion: 1, links }) : doctorText(links, widthOf(terminal)),
        );
        exit(links.some(({ outcome }) => outcome === 'broken') ? EXIT.faultFound : EXIT.clean);
      },
    );
}

function doctorText(links: DoctorCheck[], width: number): string {
  const rows = links.flatMap(({ link, subject, outcome, detail }) => {
    const label = `${LABELS[outcome].padEnd(9)}${link.padEnd(12)}`;
    return hang(label, wrap([subject, detail].filter(Boolean).join(': '), width - label.length));
  });
  const first = links.find(({ outcome }) => outcome === 'broken');
  const verdict = first
    ? [`The first broken link is ${first.link}.`, ...adviceLines({ cause: first.detail, remedy: first.fix }, width)]
    : ['No link is broken.'];
  return `${[...rows, '', ...verdict].join('\n')}\n`;
}
