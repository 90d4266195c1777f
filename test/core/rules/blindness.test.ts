import { describe, expect, test } from 'vitest';
import { unread } from '../../../shared/core/model/read.ts';
import { unreadState } from '../../../shared/core/model/state.ts';
import { regainAccess } from '../../../shared/core/remedies/access.ts';
import { liveState, logRead, PROD, timeline } from '../../support/audits.ts';
import { commandsOf } from '../../support/command-line.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { ERRORS } from '../../support/log-lines.ts';
import { controller, conversionTo, foreignWebhooks, nodePool } from '../../support/objects.ts';

const healthy = (overrides) => liveState([...controller('1.14.1'), ...dumpedCrds('1.14.1')], overrides);
const lost = unreadState(unread('unreachable', 'no answer'));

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

describe('cluster-unreachable', () => {
  test('fires on the third missed sweep, which a burst of events is not', async () => {
    const audit = timeline();
    await audit(0, await healthy());
    expect((await audit(5, lost)).findings).toMatchObject([{ rule: 'cluster-unreachable', status: 'pending' }]);
    for (const minute of [6, 7, 8]) expect((await audit(minute, lost, { trigger: 'alarm' })).said).toEqual([]);
    expect((await audit(10, lost)).said).toEqual([]);
    expect((await audit(15, lost)).said).toEqual(['opened cluster-unreachable']);
    expect((await audit(20, await healthy())).said).toEqual(['resolved cluster-unreachable']);
  });

  test('stays quiet for a cluster that drops out now and then', async () => {
    const audit = timeline();
    for (let sweep = 0; sweep < 9; sweep++)
      expect((await audit(sweep * 5, sweep % 3 ? lost : await healthy())).said).toEqual([]);
  });
});

describe('read-denied', () => {
  test('names the kind, and leaves the checks that need it unknown', async () => {
    const { findings, checks } = await timeline()(0, await healthy({ nodeClaims: unread('denied', 'HTTP 403') }));
    expect(findings).toMatchObject([
      { rule: 'read-denied', status: 'firing', title: expect.stringContaining('nodeclaims.karpenter.sh') },
    ]);
    expect(commandsOf(findings[0])[1]).toContain('kubectl apply -f infra/rbac.yaml');
    expect(checks).toContainEqual(expect.objectContaining({ rule: 'nodeclassref-incomplete', outcome: 'unknown' }));
  });
});

describe('read-failed', () => {
  test('fires when a list has failed for ten minutes', async () => {
    const audit = timeline();
    const state = await healthy({ nodeClaims: unread('failed', 'HTTP 504') });
    expect([(await audit(0, state)).said, (await audit(5, state)).said, (await audit(10, state)).said]).toEqual([
      [],
      [],
      ['opened read-failed'],
    ]);
  });

  test('says to upgrade a relay that does not know a kind', async () => {
    const { findings } = await timeline()(
      0,
      await healthy({ leases: unread('failed', 'it is too old', 'relay-too-old') }),
    );
    expect(commandsOf(findings[0])[1]).toMatch(/^karpwatch onboard /);
  });

  test("folds under a wrong conversion target, which karpwatch's own failed list confirms", async () => {
    const audit = timeline();
    const objects = [...controller('1.0.8'), ...dumpedCrds('1.0.2', conversionTo({ namespace: 'kube-system' }))];
    const state = await liveState(objects, { nodeClaims: unread('failed', ERRORS.noService()) });
    const { notices } = await audit(0, state);
    expect(notices).toMatchObject([{ finding: { rule: 'webhook-service-missing', confidence: 'confirmed' } }]);
    const later = await audit(15, state);
    expect(later).toMatchObject({
      said: [],
      findings: [{ causedBy: null }, { rule: 'read-failed', causedBy: notices[0].key }],
    });
  });
});

describe('logs-unreadable', () => {
  test.for([
    ['missing', 'info', 'logs.group'],
    ['silent', 'info', 'log shipper'],
    ['denied', 'warning', 'logs:FilterLogEvents'],
  ])('a log that is %s is %s, and the remedy names %s', async ([reason, severity, advice]) => {
    const audit = timeline();
    const { notices } = await audit(0, await healthy(), { logs: unread(reason, 'why') });
    expect(notices).toMatchObject([{ finding: { rule: 'logs-unreadable', severity } }]);
    expect(JSON.stringify(notices[0].finding.remedy)).toContain(advice);
    expect((await audit(5, await healthy(), { logs: logRead(0, 5) })).said).toEqual(['resolved logs-unreadable']);
  });

  test("offers the pods' logs, but not for a relayed cluster", async () => {
    const offered = async (code) => {
      const { findings } = await timeline()(0, await healthy(), { logs: unread('missing', 'No group.', code) });
      return commandsOf(findings[0]).some((command) => command.includes('rbac-logs.yaml'));
    };
    expect([await offered(), await offered('via-relay')]).toEqual([true, false]);
  });

  test('says so when audit after audit leaves lines unread, and not for one burst', async () => {
    const audit = timeline();
    const said = [];
    for (const minute of [0, 5, 10]) {
      const { value } = logRead(minute - 4, minute);
      const skipped = {
        from: value.trusted.from - 1,
        to: value.trusted.from,
        why: 'no pages were left',
        overflow: true,
      };
      said.push((await audit(minute, await healthy(), { logs: { ok: true, value: { ...value, skipped } } })).said);
    }
    expect(said).toEqual([[], [], ['opened logs-unreadable']]);
    expect((await audit(15, await healthy(), { logs: logRead(6, 15) })).said).toEqual(['resolved logs-unreadable']);
  });

  test('waits out throttling', async () => {
    expect((await timeline()(0, await healthy(), { logs: unread('failed', 'Rate exceeded') })).said).toEqual([]);
  });
});
