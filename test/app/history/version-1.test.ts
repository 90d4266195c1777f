/** version-1/ is a history as the first release wrote it. Its private key is gone, so it can never be made again. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, karpwatch } from '../../support/command-line.ts';
import { violations } from '../../support/published-schemas.ts';

const FOLDER = 'test/app/history/version-1';
const RECORDS = 6;
const PINNED = ['--public-key', join(FOLDER, 'history.pem'), '--until', '2026-12-01T11:00:00Z'];

async function history(...args) {
  const { stdout, stderr, exitCode } = await karpwatch('history', ...args, '--copy', FOLDER, '--format', 'json');
  expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 });
  return JSON.parse(stdout);
}

test('a version 1 history verifies', async () => {
  expect(await history('verify', ...PINNED)).toMatchObject({
    intact: true,
    records: RECORDS,
    digests: 2,
    unsealed: [],
    gaps: [{ reason: 'no-audit', from: '2026-12-01T10:10:00.000Z', to: '2026-12-01T10:40:00.000Z' }],
  });
});

test('every type of its records is listed', async () => {
  const { events } = await history('list');
  expect(new Set(events.map(({ record }) => record)).size).toBe(RECORDS);
  expect(new Set(events.map(({ type }) => type))).toEqual(
    new Set(['configuration', 'discovery', 'audit', 'finding', 'delivery', 'silence', 'version']),
  );
});

test('its report has the finding, the silence and the upgrade', async () => {
  expect(await history('report', ...PINNED, '--output', join(folderWith(), 'page.html'))).toMatchObject({
    clusters: [{ coverage: 0.5, versionChanges: [{ from: '1.0.2', to: '1.0.8' }] }],
    findings: [{ rule: 'webhook-stale-admission', severity: 'critical', resolution: 'fixed' }],
    timeToResolve: { byRule: [{ medianSeconds: 40 * 60 }] },
    silences: [{ reason: 'fix is in review' }],
  });
});

test.for(['record', 'digest'])('its %ss fit the published schema', (kind) => {
  const folder = join(FOLDER, 'history', `${kind}s`);
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.json'));
  const faults = files.map((file) =>
    violations(`history-${kind}`, JSON.parse(readFileSync(join(folder, file), 'utf8'))),
  );
  expect(faults).toEqual(Array(kind === 'record' ? RECORDS : 2).fill([]));
});
