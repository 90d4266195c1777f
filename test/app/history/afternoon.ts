/** Four hours in a fleet of three, with figures that can be worked out by hand. */
import { FLEET_CHAIN } from '../../../shared/core/history/entry.ts';
import { namedCluster } from '../../../shared/core/model/cluster.ts';
import { addSilence, removeSilence } from '../../../shared/io/store/silences.ts';
import { ERRORS } from '../../support/log-lines.ts';
import { arn, clusterStates, rig, stamp, time } from './rig.ts';

export const [PROD, STAGING, LAB] = [arn('prod'), arn('staging'), arn('lab', '444455556666')];

const silence = (id, match, from, to, reason) => ({
  id,
  match,
  reason,
  author: 'arn:aws:iam::111122223333:user/on-call',
  createdAt: stamp(from),
  endsAt: stamp(to),
  ownerTopic: false,
});

/**
 * prod has leftover webhooks from minute 30 until 100, silenced from 50 until 80, and is upgraded at 150.
 * staging is unreadable from 60 until 70, has no audit between 120 and 180, and has leftover webhooks from 200.
 * lab is deleted at 90.
 */
export async function afternoon({ reason = 'fix is in review' } = {}) {
  const [fleet, { healthy, upgraded, stale, blind }] = [rig(), await clusterStates()];
  const failing = (id, minute) => fleet.audit(id, minute, stale, { errors: [ERRORS.rejected()] });
  await fleet.enter(FLEET_CHAIN, 0, { type: 'configuration', settings: { sweepMinutes: 5 } });
  await fleet.enter(FLEET_CHAIN, 0, {
    type: 'discovery',
    account: '111122223333',
    region: 'eu-west-1',
    found: [PROD, STAGING],
    excluded: [{ id: arn('sandbox'), reason: 'it is tagged karpwatch:ignore' }],
    error: null,
  });

  for (let minute = 0; minute <= 240; minute += 5) {
    if (minute === 10) await addSilence(fleet.table, silence('s-lab', { cluster: 'lab' }, 10, 20, 'load test'));
    if (minute === 50)
      await addSilence(fleet.table, silence('s-prod', { cluster: 'pr*', rule: 'webhook-*' }, 50, 500, reason));
    if (minute === 80)
      await removeSilence(fleet.table, 's-prod', { now: time(80), author: 'local:lead', reason: null });

    await (minute >= 30 && minute < 100
      ? failing(PROD, minute)
      : fleet.audit(PROD, minute, minute < 150 ? healthy : upgraded));
    if (minute >= 200) await failing(STAGING, minute);
    else if (minute <= 120 || minute >= 180)
      await fleet.audit(STAGING, minute, minute >= 60 && minute < 70 ? blind : healthy);
    if (minute <= 100) await fleet.audit(LAB, minute, minute < 90 ? healthy : 'cluster-deleted');

    if (minute === 45) {
      const notice = {
        id: 'n',
        key: 'k',
        type: 'opened',
        rule: 'webhook-stale-admission',
        cluster: namedCluster(PROD),
      };
      const receipt = { destination: 'slack', address: '#alerts', outcome: 'sent', reason: null, notices: [notice] };
      await fleet.enter(PROD, minute, { type: 'delivery', ...receipt });
    }
    if (minute % 60 === 0) await fleet.seal(minute);
  }
  return fleet;
}
