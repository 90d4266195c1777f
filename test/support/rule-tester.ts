import { describe, expect, test } from 'vitest';
import { findKarpenter } from '../../shared/core/karpenter/install.ts';
import { namedCluster } from '../../shared/core/model/cluster.ts';
import { NO_LOG } from '../../shared/core/model/log.ts';
import { auditOf, commandsOf } from './command-line.ts';
import { hazardsIn } from './hazards.ts';
import { NOW } from './objects.ts';

/**
 * Runs a rule's cases through the command line. Each is `{ objects, log }`, with what it expects.
 * `finds`: some of `confidence`, `severity` and `status`; `says` and `neverSays`; `runs` and `neverRuns`, of commands.
 * `spares`: the check's `outcome`.
 */
export function testRule(rule, { finds, spares }) {
  if (Object.keys(finds).length === 0 || Object.keys(spares).length === 0)
    throw new Error(`${rule} needs a case that fires, and a near miss`);
  describe(rule, () => {
    test.for(Object.entries(finds))('finds %s', async ([, example]) => {
      const {
        confidence = 'confirmed',
        status = 'firing',
        severity,
        says = [],
        neverSays = [],
        runs = [],
        neverRuns = [],
      } = example;
      const { findings } = await auditOf(example);
      expect(findings.filter(({ causedBy }) => !causedBy)).toMatchObject([
        { rule, confidence, status, ...(severity && { severity }) },
      ]);

      const finding = findings.find((one) => one.rule === rule);
      const commands = commandsOf(finding).join('\n');
      for (const text of says) expect(JSON.stringify(finding)).toContain(text);
      for (const text of neverSays) expect(JSON.stringify(finding)).not.toContain(text);
      for (const text of runs) expect(commands).toContain(text);
      for (const text of [...neverRuns, '--all', 'example.com']) expect(commands).not.toContain(text);
      expectSafeRemedy(finding);
    });

    test.for(Object.entries(spares))('spares %s', async ([, example]) => {
      const { findings, checks } = await auditOf(example);
      expect(findings.filter((finding) => finding.rule === rule)).toEqual([]);
      expect(checks).toContainEqual(expect.objectContaining({ rule, outcome: example.outcome ?? 'pass' }));
    });
  });
}

function expectSafeRemedy({ remedy }) {
  if (remedy.some(({ command }) => /kubectl|helm/.test(command)))
    expect(remedy[0].command).toBe('kubectl config current-context');
  expect(JSON.stringify(remedy)).not.toContain('undefined');
  expect(remedy.at(-1)).toMatchObject({ risk: 'safe', text: expect.stringMatching(/check that/i) });
  expect(hazardsIn(remedy)).toEqual([]);
}

/** What an audit of this state would put before the rules, with no log and no past. */
export const contextOf = (state, overrides = {}) => ({
  cluster: namedCluster('prod'),
  origin: { type: 'files' },
  at: NOW,
  state,
  karpenter: findKarpenter(state),
  logs: NO_LOG,
  past: { reachedCluster: true, sawControllerLog: false, missedSweeps: 0, open: [] },
  ...overrides,
});
