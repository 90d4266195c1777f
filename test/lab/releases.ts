/** The controllers and charts in the folder that KARPENTER_RELEASES names. */
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import semver from 'semver';
import { parseDocument } from 'yaml';
import { chartOf, lineOf } from '../../shared/core/karpenter/releases.ts';

const CHART_FOLDERS = { karpenter: 'chart', 'karpenter-crd': 'crd-chart' };

export function releasesFolder() {
  const folder = process.env.KARPENTER_RELEASES;
  if (!folder || !existsSync(folder))
    throw new Error(
      'Set KARPENTER_RELEASES to the folder of Karpenter releases that docs/contribute/lab.md describes.',
    );
  return resolve(folder);
}

function partOf(version, part) {
  const path = join(releasesFolder(), version, part);
  if (!existsSync(path)) throw new Error(`Karpenter ${version} is needed, and ${path} does not exist.`);
  return path;
}

export const controllerOf = (version) => partOf(version, 'controller');

/** The newest release of a version's line that the folder holds. */
export const newestAtHand = (version) =>
  semver.maxSatisfying(readdirSync(releasesFolder()), `${lineOf(version)}.x`) ?? version;

/** A copy of a chart as it was published. At a Git tag, a chart still names the release before. */
export function publishedChart(name, version, parent) {
  const folder = join(parent, `${name}-${version}`);
  if (existsSync(folder)) return folder;
  cpSync(partOf(version, CHART_FOLDERS[name]), folder, { recursive: true });

  function edit(file, change) {
    const document = parseDocument(readFileSync(join(folder, file), 'utf8'));
    change(document);
    writeFileSync(join(folder, file), String(document));
  }

  const tag = chartOf(name, version).version;
  edit('Chart.yaml', (chart) => {
    chart.set('version', tag);
    chart.set('appVersion', version);
  });
  if (name !== 'karpenter') return folder;
  edit('values.yaml', (values) => {
    const image = values.toJS().controller.image;
    const published = typeof image === 'string' ? image.replace(/:.*/, `:${tag}`) : { ...image, tag, digest: '' };
    values.setIn(['controller', 'image'], published);
  });
  return folder;
}
