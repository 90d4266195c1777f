/** The switches that deny or throttle the controller's calls, in AWS's own words. */
import { CONTROLLER_ROLE } from './catalog.ts';
import { AwsError } from './protocols.ts';

export const SESSION = `${CONTROLLER_ROLE.replace(':iam:', ':sts:').replace(':role/', ':assumed-role/')}/1798513200000000000`;

function denial(service, action, resource) {
  if (service === 'sts') return new AwsError('AccessDenied', `Not authorized to perform ${action}`, 403);
  const why = `User: ${SESSION} is not authorized to perform: ${action} on resource: ${resource} because no identity-based policy allows the ${action} action`;
  if (service === 'ec2')
    return new AwsError('UnauthorizedOperation', `You are not authorized to perform this operation. ${why}.`, 403);
  return service === 'iam' ? new AwsError('AccessDenied', why, 403) : new AwsError('AccessDeniedException', why);
}

const throttling = (service) =>
  service === 'ec2'
    ? new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503)
    : new AwsError('Throttling', 'Rate exceeded');

/** Stories add actions, such as `ec2:CreateFleet`, to the two sets. */
export function createPermissions() {
  const [denied, throttled] = [new Set(), new Set()];
  return {
    denied,
    throttled,
    /** The error with which `service` refuses an action, if it does. */
    refusal(service, action, resource = '*') {
      if (throttled.has(action)) return throttling(service);
      return denied.has(action) ? denial(service, action, resource) : undefined;
    },
  };
}
