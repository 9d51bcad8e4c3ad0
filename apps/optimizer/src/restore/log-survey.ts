import { Fenced } from '#common';
import { splitSite, type Log } from '#log';
import { summarizeCheckpoint, type CheckpointSummary, type TaskSummary } from '#runtime';
import type { SubscriptionRow } from '../store/index.js';

/** How far a generation is raised, to get past hand-overs that were ordered but that no peer had made yet. */
const GENERATION_STEP = 1000;
const CLAIMS_AT_ONCE = 16;

/** A checkpoint, fenced so that it stays as it was read. */
interface FencedCheckpoint {
  readonly generation: number;
  /** What a pipeline's checkpoint holds. It is undefined for a source or a delivery. */
  readonly summary?: CheckpointSummary;
}

function isOfPipeline(checkpoint: string): boolean {
  return /\.(?:\d+|merge)$/.test(splitSite(checkpoint).name);
}

function partitionOf(checkpoint: string): number {
  return Number(splitSite(checkpoint).name.split('.').at(-1));
}

/** Claims a checkpoint. Its generation is not known, so the claim is raised until it is high enough. */
async function fence(log: Log, checkpoint: string, known: number): Promise<FencedCheckpoint> {
  for (let step = GENERATION_STEP; ; step *= 2) {
    try {
      const claim = await log.claim(checkpoint, known + step);
      await claim.release();
      return { generation: known + step, summary: isOfPipeline(checkpoint) ? summarizeCheckpoint(claim) : undefined };
    } catch (error) {
      if (!(error instanceof Fenced)) throw error;
    }
  }
}

/** A subscription's or a segment's place in the checkpoints. */
export interface CheckpointTrace {
  /** Its task in each partition. */
  readonly tasks: TaskSummary[];
  /** How many of its results a merger has passed on. */
  readonly merged: number;
}

/** What the log holds, which may be later than what a restored metastore knows. */
export class LogSurvey {
  /** Each member's tasks, by partition. */
  readonly #tasks = new Map<string, TaskSummary[]>();
  readonly #merged = new Map<string, number>();
  /** By results topic, the last subscription that has taken it over from another. */
  readonly #successors = new Map<string, { id: string; serial: number }>();

  private constructor(
    readonly topics: ReadonlySet<string>,
    readonly checkpoints: ReadonlyMap<string, FencedCheckpoint>,
  ) {
    for (const [name, { summary }] of checkpoints) {
      if (!summary) continue;
      for (const [id, count] of summary.merged) this.#merged.set(id, count);
      for (const [id, task] of summary.tasks) this.#note(id, partitionOf(name), task);
    }
  }

  /**
   * Fences all checkpoints, also those that the metastore doesn't know, so that no peer writes on until an optimizer
   * tells it to. `generations` has the metastore's generation of each checkpoint.
   */
  static async take(
    log: Log,
    topics: ReadonlySet<string>,
    generations: ReadonlyMap<string, number>,
  ): Promise<LogSurvey> {
    const waiting = [...topics].filter((topic) => topic.startsWith('checkpoint.'));
    const checkpoints = new Map<string, FencedCheckpoint>();
    const work = async (): Promise<void> => {
      for (let name = waiting.pop(); name !== undefined; name = waiting.pop())
        checkpoints.set(name, await fence(log, name, generations.get(name) ?? 0));
    };
    await Promise.all(Array.from({ length: CLAIMS_AT_ONCE }, work));
    return new LogSurvey(topics, checkpoints);
  }

  /** The highest serial that any pipeline has heard of. */
  get horizon(): number {
    return [...this.checkpoints.values()].reduce((most, { summary }) => Math.max(most, summary?.horizon ?? 0), 0);
  }

  /** Returns undefined unless the member has a task on each partition. */
  traceOf(member: string, partitions: number): CheckpointTrace | undefined {
    const tasks = this.#tasks.get(member) ?? [];
    return Object.keys(tasks).length === partitions ? { tasks, merged: this.#merged.get(member) ?? 0 } : undefined;
  }

  /** The id of a later row that has taken over the subscription's results, if there is one. */
  successorOf({ results, serial }: SubscriptionRow): string | undefined {
    const successor = this.#successors.get(results);
    return successor && successor.serial > serial ? successor.id : undefined;
  }

  /** Whether the pipeline has the subscription's task, or has yet to hear of it. */
  awaitsOrRuns(pipeline: string, { id, serial }: SubscriptionRow): boolean {
    const summary = this.checkpoints.get(pipeline)?.summary;
    return summary !== undefined && (summary.tasks.has(id) || summary.horizon < serial);
  }

  #note(id: string, partition: number, task: TaskSummary): void {
    const tasks = this.#tasks.get(id) ?? [];
    tasks[partition] = task;
    this.#tasks.set(id, tasks);
    if (!task.successor) return;
    const { results, serial } = task.successor;
    if (serial > (this.#successors.get(results)?.serial ?? 0)) this.#successors.set(results, { id, serial });
  }
}
