import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { run } from '../../cli/program.ts';
import { iso } from '../../shared/base/time.ts';
import { NOW } from './objects.ts';

/** A folder that lasts for one test, with these files in it. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'karpwatch-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileWith = (content, name = 'file') => join(folderWith({ [name]: content }), name);

export const listOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

export const kubeconfig = (context, cluster, token) =>
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': context,
    contexts: [{ name: context, context: { cluster: context, user: 'user' } }],
    clusters: [{ name: context, cluster }],
    users: [{ name: 'user', user: { token } }],
  });

export async function karpwatch(...args) {
  const result = { stdout: '', stderr: '', exitCode: 0 };
  result.exitCode = await run(args, {
    out: (text) => {
      result.stdout += text;
    },
    err: (text) => {
      result.stderr += text;
    },
  });
  return result;
}

export async function auditJson(...args) {
  const { stdout, stderr, exitCode } = await karpwatch('audit', ...args, '--format', 'json');
  if (exitCode === 2) throw new Error(stderr);
  return { ...JSON.parse(stdout), exitCode, stderr };
}

export const fileFlags = ({ objects, log, kubernetes }) => [
  ...(objects ? ['--snapshot', fileWith(listOf(objects))] : []),
  ...(kubernetes ? ['--snapshot', fileWith(JSON.stringify({ serverVersion: { gitVersion: kubernetes } }))] : []),
  ...(log ? ['--logs', fileWith(log.join('\n'))] : []),
];

/** Audits objects and log lines the way a user would: as files, through the command line. */
export const auditOf = ({ at = NOW, ...files }, ...flags) => auditJson(...fileFlags(files), '--at', iso(at), ...flags);

export const commandsOf = (finding) => finding.remedy.flatMap(({ command }) => command ?? []);
