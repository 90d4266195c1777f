import { defineRule, fail, notApplicable, pass } from '../../engine/rule.ts';
import type { Unread } from '../../model/read.ts';
import { accessError } from '../../model/state.ts';
import { explainAccessError, regainAccess } from '../../remedies/access.ts';

export const clusterNotOnboarded = defineRule({
  id: 'cluster-not-onboarded',
  summary: 'karpwatch has never been able to read this cluster.',
  confirm:
    "The finding's evidence has the error of the first request: 401 for an unknown identity, 403 for missing RBAC, or a time-out.",
  selfMonitoring: true,
  severity: 'info',
  grace: 0,
  needs: [],

  check(_, { origin, state, past }) {
    if (origin.type === 'files') return notApplicable('the audit reads files, not a live cluster');
    const failure = accessError(state);
    if (!failure || past.reachedCluster) return pass('the cluster has been read');
    return fail({ subject: 'access', confidence: 'confirmed', evidence: [failure.detail], facts: failure });
  },

  describe: (failure: Unread, context) => ({
    title: 'karpwatch cannot read this cluster yet',
    cause: explainAccessError(failure, context),
    impact: context.logs.ok
      ? "Only Karpenter's log is audited, so faults are suspected and never confirmed or resolved."
      : "Nothing is audited: Karpenter's log cannot be read either.",
    remedy: regainAccess(failure, context),
    avoid: ['Do not grant AmazonEKSAdminViewPolicy: it includes Secrets.'],
  }),
});
