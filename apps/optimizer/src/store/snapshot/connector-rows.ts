import { In, type EntityManager } from 'typeorm';
import { DeliveryRow, PipelineRow, type SourceRow } from '../entities.js';
import { removeDeliveries } from './delivery-index.js';
import type { Snapshot } from './snapshot.js';

export function sourcesOfStream({ sources }: Snapshot, stream: string): SourceRow[] {
  return [...sources.values()].filter(({ definition }) => definition.stream === stream);
}

/** The row of a new connector, which has no peer yet. */
export function draftConnector(id: string, peer: string | undefined, sharingKey: string | null = null): PipelineRow {
  const place = { peer: null, preferredPeer: peer || null, generation: 0, isFallback: false };
  return { id, groupId: null, partition: null, sharingKey, ...place };
}

/** A new generation makes the peers of these sources ask again what they are to do. */
export async function restartConnectors(manager: EntityManager, rows: readonly { pipeline: string }[]): Promise<void> {
  if (rows.length === 0) return;
  const id = In(rows.map(({ pipeline }) => pipeline));
  await manager.update(PipelineRow, { id }, { generation: () => 'generation + 1' });
}

/** Returns the topics that the connectors leave behind, which are named by their ids. */
export async function deleteConnectors(manager: EntityManager, ids: readonly string[]): Promise<readonly string[]> {
  if (ids.length > 0) await manager.delete(PipelineRow, { id: In(ids) });
  return ids;
}

/** Removes deliveries, and each connector with its last delivery. Returns the topics that they leave behind. */
export async function deleteDeliveries(manager: EntityManager, rows: readonly DeliveryRow[]): Promise<string[]> {
  if (rows.length === 0) return [];
  await removeDeliveries(manager, rows);
  const emptied: string[] = [];
  for (const pipeline of new Set(rows.map((row) => row.pipeline)))
    if (!(await manager.existsBy(DeliveryRow, { pipeline }))) emptied.push(pipeline);
  return [...(await deleteConnectors(manager, emptied)), ...rows.flatMap(({ topic }) => topic ?? [])];
}
