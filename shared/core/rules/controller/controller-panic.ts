import { clip, listed } from '../../../base/text.ts';
import { productName } from '../../context/audit-context.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { anyOf, controllerDown, controllerRestarted } from '../../engine/state-checks.ts';
import { newestPatch } from '../../karpenter/releases.ts';
import { installBoth } from '../../remedies/charts.ts';
import { safe } from '../../remedies/commands.ts';

const DETAILS = [
  /(?:panic|fatal error)(?: serving \S{1,60}| in reconciler)?: "?(?<panic>[^\n"]{1,160})/,
  /karpenter[\w-]{0,20}\/pkg\/(?<frame>[\w/]{1,120}\.(?:\(\*?\w{1,60}\)\.)?\w{1,60})(?:\.func\d)?\(/,
];

/**
 * In 1.0 a panic in a reconcile ends the process. 1.14 recovers, logs it, and retries with the controller's back-off.
 * A panic at start or outside a reconcile always ends the process, and returns with each restart.
 */
export const controllerPanic = defineErrorRule({
  id: 'controller-panic',
  summary: 'The controller panics, for a reason that no other rule covers.',
  confirm:
    "Check the pod's restart count and last exit. Newer releases recover from a panic, so there may be no restart.",
  example: 'panic: runtime error: invalid memory address or nil pointer dereference',
  severity: 'warning',
  grace: 0,
  subject: 'panic',
  fields: ['panic', 'frame'],
  signatures: [
    { phrase: 'panic: ', pattern: /(?:^|[\s:])panic: / },
    { phrase: 'fatal error: ', pattern: /^fatal error: /m, logged: 'bare' },
    { phrase: 'Observed a panic' },
    { phrase: 'http: panic serving' },
  ],
  details: DETAILS,
  fieldsOf: () => ({}),
  supportedBy: anyOf(controllerDown, controllerRestarted),

  describe({ panic, frame }, context) {
    const version = context.karpenter.release?.version;
    const patch = version && newestPatch(version);
    return {
      title: `${productName(context)} panics${panic ? `: ${clip(panic[0] ?? '', 80)}` : ''}`,
      cause: `A bug in Karpenter${frame ? `, in ${listed(frame, 2)}` : ''}, or a setting that it cannot start with. One unusual object is often the trigger.`,
      impact: 'The operation that panics is not done. If the process exits, nothing launches until it is back.',
      remedy: [
        safe(
          "Look at the object named just before the panic, and search Karpenter's issues for the first frame of the stack.",
        ),
        ...(patch && patch !== version
          ? installBoth(
              context,
              patch,
              `Upgrade to ${patch}, the newest patch of this minor version, which may have the fix.`,
            )
          : []),
      ],
    };
  },
});
