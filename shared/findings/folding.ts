import { type Finding, graver, isActive } from './finding.ts';

/** Points each symptom at the root finding that explains it, and gives the root its gravest symptom's severity. */
export function fold<T extends { finding: Finding }>(
  tracked: T[],
  explainedBy: (rule: string) => readonly string[],
): T[] {
  const findings = tracked.map(({ finding }) => finding);

  function rootOf(symptom: Finding, path: Finding[] = [symptom]): Finding {
    const cause = findings.find(
      (other) =>
        isActive(other) &&
        !path.includes(other) &&
        explainedBy(symptom.rule).includes(other.rule) &&
        concerns(symptom, other),
    );
    return cause ? rootOf(cause, [...path, cause]) : symptom;
  }

  const roots = new Map(findings.filter(({ status }) => status !== 'resolved').map((one) => [one, rootOf(one)]));
  return tracked.map((entry) => {
    const { finding } = entry;
    const root = roots.get(finding);
    if (!root) return entry;
    const severity = findings
      .filter((symptom) => isActive(symptom) && roots.get(symptom) === finding)
      .reduce((worst, symptom) => graver(worst, symptom.severity), finding.severity);
    return { ...entry, finding: { ...finding, severity, causedBy: root === finding ? null : root.id } };
  });
}

/** A finding that names no object is about the install as a whole. */
function concerns(symptom: Finding, cause: Finding): boolean {
  return (
    symptom.objects.length === 0 ||
    symptom.objects.some((a) =>
      cause.objects.some((b) => a.kind === b.kind && a.name === b.name && a.namespace === b.namespace),
    )
  );
}
