import { describe, expect, test } from 'vitest';
import { unread } from '../../../../shared/core/model/read.ts';
import { unreadState } from '../../../../shared/core/model/state.ts';
import { healthyState, timeline } from '../../../support/audits.ts';

const lost = unreadState(unread('unreachable', 'no answer'));

describe('cluster-unreachable', () => {
  test('fires on the third missed sweep, which a burst of events is not', async () => {
    const audit = timeline();
    await audit(0, await healthyState());
    expect((await audit(5, lost)).findings).toMatchObject([{ rule: 'cluster-unreachable', status: 'pending' }]);
    for (const minute of [6, 7, 8]) expect((await audit(minute, lost, { trigger: 'alarm' })).said).toEqual([]);
    expect((await audit(10, lost)).said).toEqual([]);
    expect((await audit(15, lost)).said).toEqual(['opened cluster-unreachable']);
    expect((await audit(20, await healthyState())).said).toEqual(['resolved cluster-unreachable']);
  });

  test('stays quiet for a cluster that drops out now and then', async () => {
    const audit = timeline();
    for (let sweep = 0; sweep < 9; sweep++)
      expect((await audit(sweep * 5, sweep % 3 ? lost : await healthyState())).said).toEqual([]);
  });
});
