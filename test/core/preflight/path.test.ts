import semver from 'semver';
import { expect, test } from 'vitest';
import { accepts, RELEASES, supportedRange } from '../../../shared/core/karpenter/releases.ts';
import { planPath } from '../../../shared/core/preflight/path.ts';
import { thorough } from '../../support/scale.ts';

const reached = (start, target) =>
  planPath(start, target).map(({ moves, to }) =>
    moves === 'karpenter' ? to.karpenter : `Kubernetes ${to.kubernetes}`,
  );

test.for([
  ['0.37.3', '1.29', { karpenter: '1.14.1' }, ['0.37.8', '1.0.14', '1.14.1']],
  ['0.35.2', '1.29', { karpenter: '1.0.4' }, ['0.35.12', '1.0.4']],
  ['1.0.14', '1.30', { karpenter: '1.14.1' }, ['1.14.1']],
  ['0.31.0', '1.27', { karpenter: '0.32.1' }, ['0.32.1']],
  [
    '0.27.0',
    '1.23',
    { karpenter: '1.14.1' },
    ['0.32.10', '0.37.8', 'Kubernetes 1.24', 'Kubernetes 1.25', '1.0.14', 'Kubernetes 1.26', '1.14.1'],
  ],
  ['1.5.0', '1.32', { kubernetes: '1.34' }, ['1.6.8', 'Kubernetes 1.33', 'Kubernetes 1.34']],
  ['1.5.0', '1.32', { kubernetes: '1.33' }, ['Kubernetes 1.33']],
  ['1.5.0', '1.32', { karpenter: '1.5.8', kubernetes: '1.35' }, ['1.5.8', 'Kubernetes 1.33']],
  ['1.6.6', '1.34', { karpenter: '1.7.0' }, []],
  ['1.5.0', undefined, { karpenter: '1.8.0', kubernetes: '1.34' }, ['1.8.0', 'Kubernetes 1.34']],
  ['1.8.99', '1.33', { kubernetes: '1.34' }, ['Kubernetes 1.34']],
])('from %s on %s to %o', ([karpenter, kubernetes, target, path]) => {
  expect(reached({ karpenter, kubernetes }, target)).toEqual(path);
});

const minor = (kubernetes) => Number(kubernetes.slice(2));
const MINORS = Array.from({ length: 17 }, (_, index) => `1.${21 + index}`);

/** Stated apart from the planner's own table: by an API's generation, of which one step may cross only one boundary. */
const generationOf = (version) =>
  ['0.32.0', '0.33.0', '1.0.0', '1.1.0'].filter((first) => semver.gte(version, first)).length;
const FACTS = new Map(
  RELEASES.map((version, order) => {
    const newest = RELEASES[order + 1]?.split('.', 2).join() !== version.split('.', 2).join();
    const { oldest = '1.21', newest: last = '1.24' } = supportedRange(version) ?? {};
    const minors = MINORS.filter((one) => minor(one) >= minor(oldest) && minor(one) <= minor(last));
    return [version, { order, generation: generationOf(version), newest, minors }];
  }),
);

function flawIn(start, target) {
  const hops = planPath(start, target);
  for (const { moves, from, to } of hops) {
    const [before, after] = [FACTS.get(from.karpenter), FACTS.get(to.karpenter)];
    if (!after.minors.includes(to.kubernetes)) return 'leaves the supported range';
    if (moves === 'kubernetes' && minor(to.kubernetes) !== minor(from.kubernetes) + 1)
      return 'skips a Kubernetes minor';
    if (moves === 'kubernetes') continue;
    if (after.order <= before.order) return 'goes backwards';
    if (after.generation > before.generation + 1) return 'skips a mandatory stop';
    if (after.generation > before.generation && before.generation > 0 && !before.newest) return 'leaves a stop early';
  }
  const end = hops.at(-1)?.to ?? start;
  const wanted = target.kubernetes ?? start.kubernetes;
  const { minors } = FACTS.get(target.karpenter ?? RELEASES.at(-1));
  if (minor(wanted) > minor(minors.at(-1))) return undefined;
  const arrives = end.karpenter === (target.karpenter ?? end.karpenter) && minor(end.kubernetes) >= minor(wanted);
  return arrives ? undefined : 'ends short of a target that it could reach';
}

function flawsAmong(cases) {
  const flaws = cases.flatMap(([start, target]) => {
    const problem = flawIn(start, target);
    return problem ? { problem, start, target } : [];
  });
  return flaws.slice(0, 5);
}

test.runIf(thorough)(
  'between no two releases does a path skip a mandatory stop or leave the supported Kubernetes range',
  () => {
    const cases = RELEASES.flatMap((karpenter, index) =>
      RELEASES.slice(index + 1).flatMap((later) => {
        const { minors } = FACTS.get(karpenter);
        return [
          [
            { karpenter, kubernetes: minors[0] },
            { karpenter: later, kubernetes: FACTS.get(later).minors.at(-1) },
          ],
          [{ karpenter, kubernetes: minors[0] }, { karpenter: later }],
          [{ karpenter, kubernetes: minors.at(-1) }, { karpenter: later }],
        ];
      }),
    );
    expect(cases).toHaveLength((3 * RELEASES.length * (RELEASES.length - 1)) / 2);
    expect(flawsAmong(cases)).toEqual([]);
  },
);

test.runIf(thorough)('nor does a path to any Kubernetes version, from any that a release supports', () => {
  const cases = RELEASES.flatMap((karpenter) =>
    FACTS.get(karpenter).minors.flatMap((kubernetes) =>
      MINORS.filter((later) => minor(later) > minor(kubernetes) && accepts(RELEASES.at(-1), later)).map((later) => [
        { karpenter, kubernetes },
        { kubernetes: later },
      ]),
    ),
  );
  expect(flawsAmong(cases)).toEqual([]);
});
