import { describe, expect, test } from 'vitest';
import { unread } from '../../../../shared/core/model/read.ts';
import { healthyState, logRead, timeline } from '../../../support/audits.ts';
import { commandsOf } from '../../../support/command-line.ts';

describe('logs-unreadable', () => {
  test.for([
    ['missing', 'info', 'logs.group'],
    ['silent', 'info', 'log shipper'],
    ['denied', 'warning', 'logs:FilterLogEvents'],
  ])('a log that is %s is %s, and the remedy names %s', async ([reason, severity, advice]) => {
    const audit = timeline();
    const { notices } = await audit(0, await healthyState(), { logs: unread(reason, 'why') });
    expect(notices).toMatchObject([{ finding: { rule: 'logs-unreadable', severity } }]);
    expect(JSON.stringify(notices[0].finding.remedy)).toContain(advice);
    expect((await audit(5, await healthyState(), { logs: logRead(0, 5) })).said).toEqual(['resolved logs-unreadable']);
  });

  test("offers the pods' logs, but not for a relayed cluster", async () => {
    const offered = async (code) => {
      const { findings } = await timeline()(0, await healthyState(), { logs: unread('missing', 'No group.', code) });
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
      said.push((await audit(minute, await healthyState(), { logs: { ok: true, value: { ...value, skipped } } })).said);
    }
    expect(said).toEqual([[], [], ['opened logs-unreadable']]);
    expect((await audit(15, await healthyState(), { logs: logRead(6, 15) })).said).toEqual([
      'resolved logs-unreadable',
    ]);
  });

  test('waits out throttling', async () => {
    expect((await timeline()(0, await healthyState(), { logs: unread('failed', 'Rate exceeded') })).said).toEqual([]);
  });
});
