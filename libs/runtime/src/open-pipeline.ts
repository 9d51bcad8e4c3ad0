import assert from 'node:assert';
import type { Log } from '#log';
import type { Assignment } from './assignment.js';
import { Checkpoint } from './checkpoint.js';
import { Faults, type FaultListener } from './faults.js';
import { MergePipeline } from './merge-pipeline.js';
import type { HostFor, Pipeline } from './pipeline.js';
import { QueryPipeline } from './query-pipeline.js';
import { ReloadingPipeline } from './reloading-pipeline.js';

async function claimFor(
  log: Log,
  { id, generation }: Assignment,
  create: (checkpoint: Checkpoint) => Pipeline,
): Promise<Pipeline> {
  const claim = await log.claim(id, generation);
  try {
    return create(new Checkpoint(claim));
  } catch (error) {
    await claim.release();
    throw error;
  }
}

/** The hand-over: fences the pipeline's last owner, and goes on from its checkpoint. */
export async function openPipeline(
  log: Log,
  assignment: Assignment,
  hostFor?: HostFor,
  onFault: FaultListener = () => {},
): Promise<Pipeline> {
  const { partition, partitions, exchange } = assignment;
  if (partition === null) {
    assert(exchange !== null, 'a merger needs an exchange');
    return claimFor(log, assignment, (checkpoint) => new MergePipeline(log, exchange, partitions, checkpoint));
  }
  const faults = new Faults(onFault);
  const load = (): Promise<Pipeline> =>
    claimFor(
      log,
      assignment,
      (checkpoint) => new QueryPipeline(log, assignment, partition, checkpoint, faults, hostFor),
    );
  return new ReloadingPipeline(await load(), load);
}
