import { setImmediate } from 'node:timers/promises';
import type { LogReader } from '#log';
import { Catalog, type LoadedDataset } from '#operators';
import { decodeItems, decodeRegion } from '#records';
import type { DatasetLocation } from './datasets.js';

/** Reads a version from its topic, and lets other work in between its records. */
export async function loadDataset(
  log: LogReader,
  { kind, label, topic }: DatasetLocation,
  signal: AbortSignal,
): Promise<LoadedDataset> {
  const catalog = new Catalog();
  for (;;) {
    signal.throwIfAborted();
    const { records, closing } = await log.read({ topic, partition: 0 }, catalog.length, signal);
    for (const { first, bytes } of records) {
      if (kind === 'region') return decodeRegion(bytes);
      catalog.add(decodeItems(bytes, first).locatedBy((row) => `${label}, row ${first + row + 1}`));
      await setImmediate();
    }
    if (closing) return catalog;
  }
}
