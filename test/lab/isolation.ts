/** The network and mount namespaces that a story plays in. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { succeed } from '../support/servers/processes.ts';

/** An Endpoints object may not hold an address in 127.0.0.0/8. */
export const POD_IP = '192.0.2.10';
export const SERVICE_ACCOUNT_FOLDER = '/run/secrets/kubernetes.io/serviceaccount';

const ownMounts = () => readlinkSync('/proc/self/ns/mnt');

/** Returns the command's exit code. The PID namespace ends every server that it started, however it ends itself. */
export async function runInNamespaces(command, stdio) {
  const env = { ...process.env, LAB_OUTER_MOUNTS: ownMounts() };
  const child = spawn('unshare', ['--net', '--mount', '--pid', '--kill-child', ...command], { stdio, env });
  const [exitCode] = await once(child, 'exit');
  return exitCode;
}

/** Refuses to go on where a controller could reach anything but the lab. `hosts` then resolve to loopback. */
export async function isolate(hosts) {
  const links = JSON.parse(await succeed('ip', ['-json', 'link'])).map(({ ifname }) => ifname);
  const sharesMounts = (process.env.LAB_OUTER_MOUNTS ?? ownMounts()) === ownMounts();
  if (links.join() !== 'lo' || sharesMounts)
    throw new Error('The lab runs only in namespaces of its own, with loopback alone. Start it with npm run record.');

  await succeed('ip', ['link', 'set', 'lo', 'up']);
  await succeed('ip', ['address', 'add', `${POD_IP}/32`, 'dev', 'lo']);
  await succeed('mount', ['--types', 'tmpfs', 'tmpfs', '/run']);
  mkdirSync(SERVICE_ACCOUNT_FOLDER, { recursive: true });
  writeFileSync('/run/hosts', `127.0.0.1 localhost ${hosts.join(' ')}\n`);
  await succeed('mount', ['--bind', '/run/hosts', '/etc/hosts']);
}
