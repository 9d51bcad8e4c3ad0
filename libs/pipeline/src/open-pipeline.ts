import assert from 'node:assert';
import type { Log } from '#log';
import type { Assignment } from './assignment.js';
import { Checkpoint } from './checkpoint.js';
import { MergePipeline } from './merge-pipeline.js';
import type { HostFor, Pipeline } from './pipeline.js';
import { QueryPipeline } from './query-pipeline.js';

/** The hand-over: fences the pipeline's last owner, and goes on from its checkpoint. */
export async function openPipeline(log: Log, assignment: Assignment, hostFor?: HostFor): Promise<Pipeline> {
  const { id, generation, partition, partitions, exchange } = assignment;
  const claim = await log.claim(id, generation);
  try {
    const checkpoint = new Checkpoint(claim);
    if (partition !== null) return new QueryPipeline(log, assignment, partition, checkpoint, hostFor);
    assert(exchange !== null, 'a merger needs an exchange');
    return new MergePipeline(log, exchange, partitions, checkpoint);
  } catch (error) {
    await claim.release();
    throw error;
  }
}
