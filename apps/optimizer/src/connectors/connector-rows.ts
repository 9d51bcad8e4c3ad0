import { In, type EntityManager } from 'typeorm';
import { PipelineRow, type DeliveryRow, type SourceRow } from '../catalogue/entities.js';
import type { Snapshot } from '../catalogue/snapshot.js';

export function sourcesOfStream({ sources }: Snapshot, stream: string): SourceRow[] {
  return [...sources.values()].filter(({ definition }) => definition.stream === stream);
}

export function deliveriesOf({ deliveries }: Snapshot, publicId: string): DeliveryRow[] {
  return deliveries.filter(({ subscription }) => subscription === publicId);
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
export async function deleteConnectors(
  manager: EntityManager,
  rows: readonly { pipeline: string; topic?: string | null }[],
): Promise<string[]> {
  if (rows.length > 0) await manager.delete(PipelineRow, { id: In(rows.map(({ pipeline }) => pipeline)) });
  return rows.flatMap(({ pipeline, topic }) => (topic ? [pipeline, topic] : [pipeline]));
}
