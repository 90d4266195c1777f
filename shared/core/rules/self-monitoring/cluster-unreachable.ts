import { defineRule, fail, notApplicable, pass } from '../../engine/rule.ts';
import type { Unread } from '../../model/read.ts';
import { accessError } from '../../model/state.ts';
import { explainAccessError, regainAccess } from '../../remedies/access.ts';

/** A control plane upgrade or a throttled sign-in can cost a sweep or two. */
const SWEEPS_OF_GRACE = 3;

export const clusterUnreachable = defineRule({
  id: 'cluster-unreachable',
  summary: 'A cluster that karpwatch used to read has refused it, or not answered, for three sweeps in a row.',
  confirm:
    "The finding's evidence has the error of the first request: 401 for an unknown identity, 403 for missing RBAC, or a time-out.",
  selfMonitoring: true,
  severity: 'warning',
  grace: 0,
  needs: [],

  check(_, { origin, state, past }) {
    if (origin.type === 'files') return notApplicable('the audit reads files, not a live cluster');
    const failure = accessError(state);
    if (!failure) return pass('the cluster answers');
    if (!past.reachedCluster) return notApplicable('the cluster has never been read');
    const grace = past.missedSweeps >= SWEEPS_OF_GRACE ? 0 : Number.POSITIVE_INFINITY;
    return fail({ subject: 'access', confidence: 'confirmed', grace, evidence: [failure.detail], facts: failure });
  },

  describe: (failure: Unread, context) => ({
    title: 'karpwatch can no longer read this cluster',
    cause: explainAccessError(failure, context),
    impact: `Open findings cannot resolve, and ${context.logs.ok ? "only faults that show in Karpenter's log are" : 'no new fault is'} reported.`,
    remedy: regainAccess(failure, context),
    avoid: ['Do not delete and recreate the IAM role: an access entry is bound to the old one.'],
  }),
});
