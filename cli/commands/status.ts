import type { Command } from 'commander';
import type { Selector } from '../../shared/core/findings/silence.ts';
import { addStoreOptions, openStore, type StoreOptions } from '../options/deployment.ts';
import { addSelectorOptions } from '../options/values.ts';
import { type Format, formatOption, jsonText, type Terminal } from '../output/terminal.ts';

interface StatusOptions extends StoreOptions, Selector {
  details?: boolean;
  format: Format;
}

export function addStatus(program: Command, terminal: Terminal): void {
  const command = program
    .command('status')
    .description('show what is open across the fleet, and when each cluster was last audited');
  addSelectorOptions(addStoreOptions(command))
    .option('--details', "print each finding's cause and fix")
    .addOption(formatOption())
    .action(async (options: StatusOptions) => {
      const [{ table }, { statusOf }, { statusText }] = await Promise.all([
        openStore(options),
        import('../../shared/app/fleet/status.ts'),
        import('../output/status-text.ts'),
      ]);
      const { finding, rule, cluster, account, details = false } = options;
      const status = await statusOf(table, { finding, rule, cluster, account }, Date.now());
      const filtered = Boolean(finding ?? rule ?? cluster ?? account);
      terminal.out(
        options.format === 'json' ? jsonText(status) : statusText(status, { ...terminal, details, filtered }),
      );
    });
}
