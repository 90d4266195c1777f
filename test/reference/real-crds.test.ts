import { readdirSync, readFileSync } from 'node:fs';
import { describe } from 'vitest';
import { parse } from 'yaml';
import { testFaultsOn } from '../support/servers/cluster-suite.ts';
import { programs } from '../support/servers/kubernetes.ts';
import { testUpgradesWith } from '../support/servers/upgrades.ts';
import { reference } from './folder.ts';

function realCrds(release) {
  const folder = reference('karpenter/crds', `v${release}`);
  return readdirSync(folder).map((file) => {
    const { status: _, ...crd } = parse(readFileSync(`${folder}/${file}`, 'utf8'));
    return crd;
  });
}

describe.skipIf(!programs)("with Karpenter's own CRDs", () => {
  testFaultsOn('1.29.4', realCrds);
  testFaultsOn('1.34.3', realCrds);
  testUpgradesWith(realCrds);
});
