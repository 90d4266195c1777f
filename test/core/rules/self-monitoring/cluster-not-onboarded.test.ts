import { describe, expect, test } from 'vitest';
import { unread } from '../../../../shared/core/model/read.ts';
import { unreadState } from '../../../../shared/core/model/state.ts';
import { regainAccess } from '../../../../shared/core/remedies/access.ts';
import { liveState, PROD, timeline } from '../../../support/audits.ts';
import { commandsOf } from '../../../support/command-line.ts';
import { foreignWebhooks, nodePool } from '../../../support/objects.ts';

describe('cluster-not-onboarded', () => {
  test.for([
    [
      'unauthorized',
      'aws eks create-access-entry --cluster-name prod --region eu-west-1 --principal-arn arn:aws:iam::111122223333:role/reader',
    ],
    ['denied', 'kubectl apply -f infra/rbac.yaml --context arn:aws:eks:eu-west-1:111122223333:cluster/prod'],
    ['unreachable', 'deploys a relay'],
    ['failed', 'reader role cannot be assumed'],
  ])('says once what to do about a cluster that is %s', async ([reason, advice]) => {
    const audit = timeline();
    const state = unreadState(unread(reason, 'refused'));
    const { notices } = await audit(0, state);
    expect(notices).toMatchObject([{ finding: { rule: 'cluster-not-onboarded', severity: 'info' } }]);
    expect(JSON.stringify(notices[0].finding.remedy)).toContain(advice);
    expect(JSON.stringify(notices[0].finding.remedy)).toContain(`karpwatch onboard ${PROD.id} `);
    for (const minute of [5, 10, 15, 20]) expect((await audit(minute, state)).said).toEqual([]);
  });

  test('names the auditor, which a member account could not guess, and never opens the endpoint', () => {
    const auditor = { account: '999988887777', region: 'us-east-2' };
    const origin = { type: 'eks', cluster: PROD, principal: 'reader', auditor };
    const steps = regainAccess(unread('unreachable', 'no answer'), { origin });
    expect(commandsOf({ remedy: steps })[1]).toContain(
      '--auditor-account 999988887777 --auditor-region us-east-2 --output',
    );
    expect(JSON.stringify(steps)).not.toContain('0.0.0.0');
  });

  test('is not said of a cluster with no Karpenter, or with Auto Mode', async () => {
    const autoMode = nodePool('general', {
      nodeClassRef: { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' },
    });
    for (const objects of [foreignWebhooks(), [autoMode]]) {
      expect((await timeline()(0, await liveState(objects), { logs: unread('missing', 'no group') })).findings).toEqual(
        [],
      );
    }
  });
});
