import { In, type EntityManager } from 'typeorm';
import { DeliveryRow, PipelineRow, type SourceRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';

export function sourcesOfStream({ sources }: Snapshot, stream: string): SourceRow[] {
  return [...sources.values()].filter(({ definition }) => definition.stream === stream);
}

export function deliveriesOf({ deliveries }: Snapshot, publicId: string): DeliveryRow[] {
  return deliveries.filter(({ subscription }) => subscription === publicId);
}

export function connectorFoundedBy(delivery: string): string {
  return `checkpoint.${delivery}.delivery`;
}

/** It has no peer yet. */
export function insertConnector(manager: EntityManager, id: string, peer: string | undefined): Promise<unknown> {
  return manager.insert(PipelineRow, { id, preferredPeer: peer || null, generation: 0, isFallback: false });
}

/** A new generation makes their peers ask again what they are to do. */
export async function restartConnectors(manager: EntityManager, rows: readonly { pipeline: string }[]): Promise<void> {
  if (rows.length === 0) return;
  const id = In(rows.map(({ pipeline }) => pipeline));
  await manager.update(PipelineRow, { id }, { generation: () => 'generation + 1' });
}

/** Returns the topics that they leave behind. */
export async function deleteConnectors(manager: EntityManager, ids: readonly string[]): Promise<readonly string[]> {
  if (ids.length > 0) await manager.delete(PipelineRow, { id: In(ids) });
  return ids;
}

/** A connector goes with its last delivery. Returns the topics that they leave behind. */
export async function deleteDeliveries(manager: EntityManager, rows: readonly DeliveryRow[]): Promise<string[]> {
  if (rows.length === 0) return [];
  const connectors = [...new Set(rows.map(({ pipeline }) => pipeline))];
  await manager.delete(DeliveryRow, { id: In(rows.map(({ id }) => id)) });
  const others = await manager.findBy(DeliveryRow, { pipeline: In(connectors) });
  await restartConnectors(manager, others);
  const emptied = connectors.filter((id) => !others.some(({ pipeline }) => pipeline === id));
  return [...(await deleteConnectors(manager, emptied)), ...rows.flatMap(({ topic }) => topic ?? [])];
}
