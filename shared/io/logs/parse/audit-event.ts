/** The API server's audit log, which records the webhook failures that only its clients saw. */
import { isRecord } from '../../../base/json.ts';

const FAILED_OPEN = /^failed-open\.\w+\.webhook\.admission\.k8s\.io\//;

/** An audit event in the keys of a controller's record. Only a webhook's failure is an error. */
export function auditEventFields(event: Record<string, unknown>): Record<string, unknown> | undefined {
  if (event.apiVersion !== 'audit.k8s.io/v1') return undefined;
  const { responseStatus, annotations, stageTimestamp: time } = event;
  const status = isRecord(responseStatus) ? responseStatus.message : undefined;
  if (typeof status === 'string' && /conversion webhook|failed calling webhook/.test(status)) {
    return { level: 'ERROR', time, message: status };
  }
  const [, webhook] =
    Object.entries(isRecord(annotations) ? annotations : {}).find(([key]) => FAILED_OPEN.test(key)) ?? [];
  return typeof webhook === 'string'
    ? { level: 'WARN', time, message: `Failed calling webhook, failing open ${webhook}` }
    : { level: 'INFO', time, message: 'request served' };
}
