import { describe, expect, test } from 'vitest';
import releases from '../../../shared/core/karpenter/releases.json' with { type: 'json' };
import { installBoth, installController } from '../../../shared/core/remedies/charts.ts';
import { reinstall, setValues } from '../../../shared/core/remedies/controller.ts';
import { liveState } from '../../support/audits.ts';
import { dumpedCrds } from '../../support/crds.ts';
import { controller, nodePool } from '../../support/objects.ts';
import { helmMarks, marked } from '../../support/preflight.ts';
import { contextOf } from '../../support/rule-tester.ts';

const DIGEST = `sha256:${releases.find(({ version }) => version === '1.5.0').digests[0].padEnd(64, '0')}`;
const PUBLIC = 'public.ecr.aws/karpenter/controller';
const MIRROR = 'mirror.example:5000/karpenter/controller';

async function sceneWith({ image, marks = {}, more = [] }) {
  const [deployment, ...rest] = controller('1.5.0', { image });
  return contextOf(await liveState([...marked([deployment], marks), ...rest, ...dumpedCrds('1.14.1'), ...more]));
}

const managedBy = (manager, operation) => ({ managedFields: [{ manager, operation }] });
const settingsIn = ({ command }) => [...command.matchAll(/--set (\S+)/g)].map(([, setting]) => setting);

describe('the image', () => {
  test.for([
    ['as published keeps the digest that the chart pins', `${PUBLIC}:1.5.0@${DIGEST}`, [], 'helm get values shows no'],
    ['with an override loses it', `${PUBLIC}:1.5.1@${DIGEST}`, ['tag=null', 'digest=null'], undefined],
    [
      'from a mirror stays there',
      `${MIRROR}:1.5.0@${DIGEST}`,
      [`repository=${MIRROR}`, 'tag=null', 'digest=null'],
      `has ${MIRROR}:1.6.8`,
    ],
    [
      "from a mirror with no digest does not gain the chart's",
      `${MIRROR}:1.5.0`,
      [`repository=${MIRROR}`, 'tag=null', 'digest='],
      `has ${MIRROR}:1.6.8`,
    ],
  ])('%s', async ([, image, settings, condition]) => {
    const [step] = installController(await sceneWith({ image }), '1.6.8', 'Upgrade.');
    expect(settingsIn(step)).toEqual(settings.map((setting) => `controller.image.${setting}`));
    expect(step.onlyIf).toEqual(condition && expect.stringContaining(condition));
  });

  test('is left alone by a step that stays on the running release', async () => {
    const context = await sceneWith({ image: `${MIRROR}:1.5.0-fips` });
    const steps = [
      ...setValues(context, 'Set it.', { dnsPolicy: 'Default' }),
      ...reinstall(context, 'Apply it again.'),
    ];
    expect(steps.map(settingsIn)).toEqual([['dnsPolicy=Default'], []]);
  });
});

describe('helm upgrade', () => {
  test.for([
    ['what helm template rendered', { marks: { annotations: {} } }, "Wherever Karpenter's manifests come from"],
    [
      "Terraform's release",
      { marks: managedBy('terraform-provider-helm_v2.17.0_x5', 'Update') },
      "In Terraform's helm_release karpenter",
    ],
    [
      'a chart that wraps Karpenter',
      { more: marked([nodePool('default')], helmMarks('karpenter')) },
      'In the Helm release karpenter',
    ],
  ])('is not printed for %s', async ([, install, place]) => {
    const steps = installBoth(await sceneWith({ image: `${MIRROR}:1.5.0`, ...install }), '1.6.8', 'Upgrade.');
    expect(steps[0].text).toContain(place);
    expect(steps[0].text).toContain(`Keep the repository ${MIRROR}`);
    expect(JSON.stringify(steps)).not.toContain('helm upgrade karpenter ');
  });

  test.for([
    ['Apply', true],
    ['Update', false],
  ])('of a release that Helm wrote by %s takes back fields edited by hand: %s', async ([operation, forced]) => {
    const steps = installBoth(await sceneWith({ marks: managedBy('helm', operation) }), '1.6.8', 'Upgrade.');
    const upgrades = steps.filter(({ command }) => command.startsWith('helm upgrade'));
    expect(upgrades.map(({ command }) => command.includes('--force-conflicts'))).toEqual([forced, forced]);
  });
});
