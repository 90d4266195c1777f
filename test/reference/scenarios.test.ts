import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { auditJson, commandsOf } from '../support/command-line.ts';
import { reference } from './folder.ts';

test.for(readdirSync(reference('scenarios')))('scenario %s', async (name) => {
  const path = (file) => reference('scenarios', name, file);
  const expected = JSON.parse(readFileSync(path('expected.json'), 'utf8'));
  const sources = [
    ...(existsSync(path('cluster')) ? ['--snapshot', path('cluster')] : []),
    ...(existsSync(path('controller.log')) ? ['--logs', path('controller.log')] : []),
  ];
  const report = await auditJson(...sources, '--at', expected.at);

  expect(report.karpenter.version).toBe(expected.karpenterVersion);
  expect(report.exitCode).toBe(expected.findings.some(({ confidence }) => confidence !== 'latent') ? 1 : 0);

  const roots = expected.findings.map(({ rule, confidence, severity, mentions, neverInCommands }) => {
    const matches = report.findings.filter((finding) => finding.rule === rule);
    expect(matches).toMatchObject([
      { status: 'firing', confidence, causedBy: null, severity: severity ?? expect.stringMatching(/warning|critical/) },
    ]);
    for (const text of mentions) expect(JSON.stringify(matches[0])).toContain(text);
    for (const word of neverInCommands) expect(commandsOf(matches[0]).join('\n')).not.toContain(word);
    return matches[0].id;
  });

  const excused = ({ id, rule, severity, confidence, causedBy }) =>
    severity === 'info' ||
    (roots.length > 0 &&
      (roots.includes(id) ||
        roots.includes(causedBy) ||
        confidence === 'latent' ||
        expected.mayAlsoFire?.includes(rule)));
  expect(report.findings.filter((finding) => finding.status === 'firing' && !excused(finding))).toEqual([]);
});
