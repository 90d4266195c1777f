import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { controllerRestarted } from '../../engine/state-checks.ts';
import { inEitherCase } from '../../matching/classifier.ts';
import { disruptive } from '../../remedies/commands.ts';

/**
 * A leader that cannot renew its Lease in time logs that once at info level, and exits with "leader election lost".
 * The errors before it come at each try, and alone they do no harm.
 */
export const leaderElectionLost = defineErrorRule({
  id: 'leader-election-lost',
  summary: 'The controller keeps losing its leader lease, and exits each time.',
  confirm: "The pods' restart counts rise, with CPU throttling or a slow API server at those times.",
  example: 'failed to renew lease kube-system/karpenter-leader-election: context deadline exceeded',
  severity: 'warning',
  // One failover is what the second replica is for.
  grace: minutes(2),
  threshold: { minutes: 2 },
  quiet: minutes(30),
  subject: 'leader lease',
  fields: ['precursor'],
  signatures: [
    // Up to 1.0 a controller that is shutting down logs this too, as it gives the lease up.
    { phrase: 'after stop sequence was engaged', means: { precursor: 'true' } },
    { phrase: 'leader election lost', logged: 'bare' },
    ...inEitherCase({ phrase: 'failed to renew lease', logged: 'routinely' }),
    ...inEitherCase({ phrase: 'error retrieving resource lock', means: { precursor: 'true' } }),
    ...inEitherCase({ phrase: 'error retrieving lease lock', means: { precursor: 'true' } }),
    { phrase: 'Failed to update lock', means: { precursor: 'true' } },
    { phrase: 'Failed to update lease', means: { precursor: 'true' } },
  ],
  fieldsOf: () => ({}),
  disregard: ({ fields }) => fields.precursor !== undefined,
  supportedBy: controllerRestarted,

  describe: () => ({
    title: 'Karpenter keeps losing its leader lease',
    cause: 'It cannot renew the lease in time: it is short of CPU, or the API server is slow to answer.',
    impact: 'Each loss restarts it, and nothing launches until the next leader has rebuilt its view of the cluster.',
    remedy: [
      disruptive(
        "In the chart's values, raise controller.resources.requests and remove any CPU limit. If it has CPU to spare, look at the API server's latency.",
      ),
    ],
    avoid: ['Do not switch off leader election with two replicas: both would launch nodes.'],
  }),
});
