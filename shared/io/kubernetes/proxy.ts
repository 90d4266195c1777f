/** Chooses a proxy as kubectl does. Node's libraries read NO_PROXY differently: no ranges, and no subdomains of a bare name. */
import { BlockList, isIP } from 'node:net';
import { proxySettings } from '../config/environment.ts';

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1'];

export function proxyFor(server: string): string | undefined {
  if (!URL.canParse(server)) return undefined;
  const url = new URL(server);
  const { https, http, exempt } = proxySettings();
  const proxy = url.protocol === 'https:' ? https : http;
  if (!proxy || [...NEVER_PROXIED, ...exempt].some((entry) => covers(entry, url))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function covers(entry: string, { protocol, hostname, port }: URL): boolean {
  if (entry === '*') return true;
  const host = hostname.replace(/^\[|\]$/g, '');
  const name = entry.replace(RegExp(`:${port || (protocol === 'https:' ? 443 : 80)}$`), '');
  if (isIP(host)) return inRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** `range` is an address or a CIDR block. */
function inRange(address: string, range: string): boolean {
  const [family, width] = isIP(address) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, network = '', bits = width] = /^\[?([^/\]]+)\]?(?:\/(\d+))?$/.exec(range) ?? [];
  if (isIP(network) !== isIP(address) || Number(bits) > width) return false;
  const block = new BlockList();
  block.addSubnet(network, Number(bits), family);
  return block.check(address, family);
}
