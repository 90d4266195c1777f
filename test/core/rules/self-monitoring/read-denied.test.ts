import { describe, expect, test } from 'vitest';
import { unread } from '../../../../shared/core/model/read.ts';
import { healthyState, timeline } from '../../../support/audits.ts';
import { commandsOf } from '../../../support/command-line.ts';

describe('read-denied', () => {
  test('names the kind, and leaves the checks that need it unknown', async () => {
    const { findings, checks } = await timeline()(0, await healthyState({ nodeClaims: unread('denied', 'HTTP 403') }));
    expect(findings).toMatchObject([
      { rule: 'read-denied', status: 'firing', title: expect.stringContaining('nodeclaims.karpenter.sh') },
    ]);
    expect(commandsOf(findings[0])[1]).toContain('kubectl apply -f infra/rbac.yaml');
    expect(checks).toContainEqual(expect.objectContaining({ rule: 'nodeclassref-incomplete', outcome: 'unknown' }));
  });
});
