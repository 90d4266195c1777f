import { expect, test } from 'vitest';
import { findKarpenter } from '../../shared/karpenter/install.ts';
import { anyOf } from '../../shared/logs/log-group.ts';
import { PHRASES } from '../../shared/rules/catalog.ts';
import { assess } from '../../shared/rules/engine.ts';
import { defineRule, pass } from '../../shared/rules/rule.ts';
import { NO_LOG } from '../../shared/snapshot/log.ts';
import { liveState } from '../support/audits.ts';
import { controller } from '../support/objects.ts';

test('a rule that throws is unknown, closes nothing, and costs no other rule', async () => {
  const state = await liveState(controller('1.0.2'));
  const rule = (id, check) => defineRule({ id, needs: [], check });
  const rules = [rule('broken', () => JSON.parse('{')), rule('sound', () => pass('fine'))];
  const [broken, sound] = assess(rules, { state, karpenter: findKarpenter(state), logs: NO_LOG }, []);
  expect(broken).toMatchObject({ check: { outcome: 'unknown', reason: expect.stringContaining('bug in karpwatch') } });
  expect(broken.closesAs).toBeUndefined();
  expect(sound.check.outcome).toBe('pass');
});

test("the rules' phrases make a filter that CloudWatch takes, and that survives a shipper's escaping", () => {
  expect(anyOf(PHRASES).length).toBeLessThanOrEqual(1024);
  expect(PHRASES.filter((phrase) => /["\\<>&]/.test(phrase))).toEqual([]);
});
