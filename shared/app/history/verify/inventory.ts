/** Which objects a verification must read. */

import { FLEET_CHAIN } from '../../../core/history/entry.ts';
import { slugOf } from '../../../core/model/cluster.ts';
import type { ObjectStore, Stored } from '../storage/object-store.ts';
import { type Head, parseKey, RECORDS } from '../storage/record.ts';

export type Listed = Stored & { sequence: number };

export interface Inventory {
  /** By the name of each chain's folder, in the order of their numbers. */
  folders: Map<string, Listed[]>;
  /** The keys that no record would have. */
  strays: string[];
}

interface Bounds {
  /** By chain, its head when the period began. */
  openings: Map<string, Head>;
  firstDay: string;
  /** Chains to leave out. */
  unwanted: string[];
}

/** Leaves out what was sealed before the period. The fleet's chain is kept, as older silences may still apply. */
export async function takeInventory(
  objectStore: ObjectStore,
  { openings, firstDay, unwanted }: Bounds,
): Promise<Inventory> {
  const firsts = new Map([...openings].map(([chain, { sequence }]) => [slugOf(chain), sequence + 1]));
  firsts.delete(slugOf(FLEET_CHAIN));
  const skipped = new Set(unwanted.map(slugOf));
  for (;;) {
    const inventory: Inventory = { folders: new Map(), strays: [] };
    let reachesBack = false;
    for await (const stored of objectStore.list(RECORDS)) {
      const name = parseKey(stored.key);
      if (!name) {
        inventory.strays.push(stored.key);
        continue;
      }
      const { slug, sequence, day } = name;
      if (skipped.has(slug)) continue;
      if (sequence < (firsts.get(slug) ?? 0)) {
        if (day < firstDay) continue;
        // It was sealed before its own date, as `audit --at` allows. Later records may have been skipped, so list
        // again.
        firsts.set(slug, sequence);
        reachesBack = true;
      }
      const folder = inventory.folders.get(slug) ?? [];
      inventory.folders.set(slug, folder);
      folder.push({ ...stored, sequence });
    }
    for (const folder of inventory.folders.values()) folder.sort((a, b) => a.sequence - b.sequence);
    if (!reachesBack) return inventory;
  }
}
