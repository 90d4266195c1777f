/** The folder that --store names. */
import { archiveAll } from '../shared/delivery/chains.ts';
import { folderArchive } from '../shared/history/folder.ts';
import { folderTable } from '../shared/store/folder.ts';
import type { Table } from '../shared/store/table.ts';

export interface LocalStore {
  table: Table;
  /** Ends a run that has changed the store. */
  writeHistory(): Promise<void>;
}

export function openFolder(root: string): LocalStore {
  const table = folderTable(root);
  return { table, writeHistory: () => archiveAll(table, folderArchive(root)) };
}
