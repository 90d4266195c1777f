import { oneLine } from '../../shared/base/text.ts';

/** Rows as aligned lines. The first row is the heading, and a column with nothing under it is left out. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const [heading = [], ...body] = cells;
  const shown = heading.flatMap((_, index) =>
    body.some((row) => row[index])
      ? { index, width: cells.reduce((most, row) => Math.max(most, row[index]?.length ?? 0), 0) }
      : [],
  );
  return cells.map((row) =>
    shown
      .map(({ index, width }) => (row[index] ?? '').padEnd(width))
      .join('  ')
      .trimEnd(),
  );
}
