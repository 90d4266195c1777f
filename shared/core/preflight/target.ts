/** The target versions that a user can give, on the command line or in the settings. */
import * as z from 'zod';
import { knownPatchBefore, minorOf, RELEASES } from '../karpenter/releases.ts';

/** The oldest Kubernetes that any Karpenter is documented to support. */
const OLDEST_MINOR = 21;

export const KNOWN_RELEASES = `a Karpenter release from ${RELEASES[0]} to ${RELEASES.at(-1)}, or latest`;

/** Takes `1.14.1` or `v1.14.1`. `1.14` and `latest` stand for the newest patch, which may be the one that is running. */
export function releaseNamed(name: string, running = ''): string | undefined {
  const bare = name.replace(/^v/, '');
  if (knownPatchBefore(bare) || RELEASES.includes(bare)) return bare;
  const newest = RELEASES.findLast((version) => name === 'latest' || version.replace(/\.\d+$/, '') === bare);
  return newest && newest === knownPatchBefore(running) ? running : newest;
}

/** What a verdict must add about a patch that came out after this karpwatch. */
export function caveatAbout(release = ''): string | undefined {
  const known = knownPatchBefore(release);
  return (
    known &&
    `This karpwatch does not know ${release}, and checked it as ${known}, the newest known patch of that minor version.`
  );
}

/** Takes `1.34`, `v1.34` or `1.34.3`, and gives the minor version. */
export function kubernetesNamed(name: string): string | undefined {
  const minor = /^v?(1\.[1-9]\d)(?:\.\d{1,3})?$/.exec(name)?.[1];
  return minor && minorOf(minor) >= OLDEST_MINOR ? minor : undefined;
}

/** `Karpenter 1.14.1 and Kubernetes 1.34` */
export const named = ({ karpenter, kubernetes }: { karpenter?: string | null; kubernetes?: string | null }): string =>
  [karpenter && `Karpenter ${karpenter}`, kubernetes && `Kubernetes ${kubernetes}`].filter(Boolean).join(' and ');

const KUBERNETES = 'expected a Kubernetes minor version in quotes, such as "1.30"';

export const targetSchema = z
  .strictObject({
    // Unquoted, 1.10 and 1.1 are the same number.
    karpenter: z
      .string(`expected ${KNOWN_RELEASES}; put a version such as "1.10" in quotes`)
      .refine((name) => releaseNamed(name), `expected ${KNOWN_RELEASES}`)
      .optional()
      .describe('A release such as 1.14.1, or latest for the newest that this karpwatch knows'),
    kubernetes: z
      .union([z.string(), z.number()], KUBERNETES)
      .transform(String)
      .refine(kubernetesNamed, KUBERNETES)
      .optional()
      .describe('A minor version, in quotes: YAML reads 1.30 as 1.3'),
  })
  .refine(({ karpenter, kubernetes }) => karpenter ?? kubernetes, 'set karpenter, kubernetes or both');

export type Target = z.infer<typeof targetSchema>;
