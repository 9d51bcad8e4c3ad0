import {
  PluginStopped,
  type PluginOutcome,
  type ParameterValue,
  type PluginTuple,
  type PluginUse,
  type PluginSlot,
} from '#plan';
import { inputSlots, type PluginJob, type JobReply } from '../protocol.js';
import { OutputMeter, type Pace, type Run } from './runs.js';
import { readOutcomes, writeRows } from './tape.js';

/** A job should be long enough to outweigh the cost of sending it, and short enough to share the work evenly. */
const JOB_MS = { least: 2, here: 50, elsewhere: 250 };
/** Less work than this is not worth a message to another peer. */
const HELPED_MS_MIN = 200;
const PATIENCE = { ms: 3000, times: 5 };

/** Has another peer run a job. Rejects if it doesn't answer in time. */
export type Helper = (job: PluginJob, patienceMs: number) => Promise<JobReply>;

interface Executors {
  readonly run: Run;
  readonly workers: number;
  readonly helpers: readonly Helper[];
}

/** Rows that are worked on, and where their outcomes go. */
interface RowQueue {
  readonly rows: readonly PluginTuple[];
  /** The parameters of each row, if the rows are the parts of split calls. */
  readonly parameters?: readonly (readonly ParameterValue[])[];
  readonly outcomes: PluginOutcome[][];
  next: number;
}

/** Spreads one batch of calls over as many workers and peers as is worthwhile. Outcomes keep the rows' order. */
export class Spreader {
  readonly #meter = new OutputMeter();
  readonly #inputs: readonly PluginSlot[];

  constructor(
    private readonly use: PluginUse,
    private readonly executors: Executors,
    private readonly pace: Pace,
  ) {
    this.#inputs = inputSlots(use.signature);
  }

  map(rows: readonly PluginTuple[]): Promise<PluginOutcome[][]> {
    return this.use.signature.splits ? this.#mapInParts(rows) : this.#spread(rows);
  }

  async #mapInParts(rows: readonly PluginTuple[]): Promise<PluginOutcome[][]> {
    const inputs = this.#inputs;
    const splits: PluginOutcome[][] = [];
    for (const row of rows) splits.push(await this.#once('split', [row]));
    const parts = splits.flat().flatMap((part) => (part.kind === 'write' ? [part.values] : []));
    const results = await this.#spread(
      parts.map((values) => values.slice(0, inputs.length)),
      parts.map((values) => values.slice(inputs.length) as ParameterValue[]),
    );
    const merged: PluginOutcome[][] = [];
    let next = 0;
    for (const split of splits) {
      const own = split.at(0)?.kind === 'threw' ? split : results.slice(next, (next += split.length)).flat();
      const thrown = own.find(({ kind }) => kind === 'threw');
      const values = own.flatMap((result) => (result.kind === 'write' ? [result.values] : []));
      merged.push(thrown ? [thrown] : await this.#once('merge', values));
    }
    return merged;
  }

  async #once(mode: 'split' | 'merge', rows: readonly PluginTuple[]): Promise<PluginOutcome[]> {
    const { signature, parameters } = this.use;
    const given = mode === 'split' ? this.#inputs : signature.outputs;
    const wanted = mode === 'split' ? [...given, ...signature.parameters] : given;
    const order = { mode, signature, parameters, count: rows.length };
    return this.#read(await this.executors.run({ order, tape: writeRows(rows, given) }), 1, wanted)[0];
  }

  async #spread(rows: readonly PluginTuple[], parameters?: RowQueue['parameters']): Promise<PluginOutcome[][]> {
    const { pace, executors } = this;
    const queue = { rows, parameters, outcomes: new Array<PluginOutcome[]>(rows.length), next: 0 };
    // The first call shows how long the others will take.
    if (pace.msPerRow === undefined && rows.length > 0 && !parameters) await this.#runHere(queue, 0, ++queue.next);
    const totalMs = (rows.length - queue.next) * (pace.msPerRow ?? JOB_MS.least);
    const mayShare = this.use.signature.pure || parameters !== undefined;
    const workers = mayShare ? Math.max(1, Math.min(executors.workers, Math.floor(totalMs / JOB_MS.least))) : 1;
    const helpers = mayShare ? executors.helpers.slice(0, Math.floor(totalMs / HELPED_MS_MIN)) : [];
    const share = Math.ceil(rows.length / (workers + helpers.length));
    const runners = [...new Array<undefined>(workers).fill(undefined), ...helpers];
    const ends = await Promise.allSettled(runners.map((helper) => this.#work(queue, share, helper)));
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
    return queue.outcomes;
  }

  /** Takes rows until none are left. A job that another peer loses is redone here, and that peer gets no more. */
  async #work(queue: RowQueue, share: number, helper: Helper | undefined): Promise<void> {
    const { length } = queue.rows;
    try {
      while (queue.next < length) {
        const most = queue.parameters ? 1 : Math.min(share, this.pace.rowsIn(helper ? JOB_MS.elsewhere : JOB_MS.here));
        const start = queue.next;
        const end = (queue.next = Math.min(length, queue.next + most));
        if (helper && (await this.#runElsewhere(queue, start, end, helper))) continue;
        await this.#runHere(queue, start, end);
        if (helper) return;
      }
    } catch (error) {
      queue.next = length;
      throw error;
    }
  }

  async #runElsewhere(queue: RowQueue, start: number, end: number, helper: Helper): Promise<boolean> {
    const patienceMs = PATIENCE.ms + PATIENCE.times * (end - start) * (this.pace.msPerRow ?? 0);
    const reply = await helper(this.#jobOf(queue, start, end), patienceMs).catch(() => undefined);
    if (!reply || reply.report.failure !== undefined) return false;
    this.#keep(queue, start, end, reply);
    return true;
  }

  /** The limits are for one item, so the rows of a job that exceeds one are tried again singly. */
  async #runHere(queue: RowQueue, start: number, end: number): Promise<void> {
    const reply = await this.executors.run(this.#jobOf(queue, start, end));
    const { failure } = reply.report;
    if (failure === undefined) return this.#keep(queue, start, end, reply);
    if (end - start === 1) throw new PluginStopped(failure, queue.parameters ? undefined : start);
    for (let row = start; row < end; row++) await this.#runHere(queue, row, row + 1);
  }

  #jobOf({ rows, parameters }: RowQueue, start: number, end: number): PluginJob {
    const { signature, parameters: own } = this.use;
    const order = { mode: 'map' as const, signature, parameters: parameters?.[start] ?? own, count: end - start };
    return { order, tape: writeRows(rows.slice(start, end), this.#inputs) };
  }

  #keep({ outcomes }: RowQueue, start: number, end: number, reply: JobReply): void {
    this.#read(reply, end - start, this.use.signature.outputs).forEach((own, i) => (outcomes[start + i] = own));
    this.pace.note(reply, end - start);
  }

  #read(reply: JobReply, count: number, slots: readonly PluginSlot[]): PluginOutcome[][] {
    if (reply.report.failure !== undefined) throw new Error(reply.report.failure);
    const outcomes = readOutcomes(reply, count, slots);
    this.#meter.add(reply, outcomes);
    return outcomes;
  }
}
