import * as z from 'zod';
import { type Finding, isActive, maxSeverity } from './finding.ts';

/** How a finding relates to others, as a cause or a symptom. */
export const linksSchema = z.object({
  /** The rules whose findings it can be a symptom of. */
  explainedBy: z.array(z.string()),
  /** Whether it does the kind of harm that causes symptoms. */
  explains: z.boolean(),
  /** The objects that it touches, as `Kind/name`. Empty for the install as a whole, or where they are not known. */
  scope: z.array(z.string()),
  /** Set where the settings chose its severity, which its symptoms then do not raise. */
  keepsSeverity: z.boolean().optional(),
});

export type Links = z.infer<typeof linksSchema>;

interface Linked {
  finding: Finding;
  links: Links;
}

function explains(cause: Linked, { links: { explainedBy, scope } }: Linked): boolean {
  if (!isActive(cause.finding) || !cause.links.explains || !explainedBy.includes(cause.finding.rule)) return false;
  // A silence of the cause must not hide harm that nobody chose to ignore.
  if (cause.finding.silencedBy) return false;
  return (
    scope.length === 0 || cause.links.scope.length === 0 || scope.some((object) => cause.links.scope.includes(object))
  );
}

/** Points each symptom at the root finding that explains it, and gives the root its symptoms' highest severity. */
export function fold<T extends Linked>(all: T[]): T[] {
  function rootOf(symptom: T, path: T[] = [symptom]): T {
    const cause = all.find((other) => !path.includes(other) && explains(other, symptom));
    return cause ? rootOf(cause, [...path, cause]) : symptom;
  }

  const roots = new Map(all.filter(({ finding }) => finding.status !== 'resolved').map((one) => [one, rootOf(one)]));
  return all.map((one) => {
    const root = roots.get(one);
    if (!root) return one;
    const severity = all
      .filter((symptom) => !one.links.keepsSeverity && isActive(symptom.finding) && roots.get(symptom) === one)
      .reduce((worst, symptom) => maxSeverity(worst, symptom.finding.severity), one.finding.severity);
    return { ...one, finding: { ...one.finding, severity, causedBy: root === one ? null : root.finding.id } };
  });
}
