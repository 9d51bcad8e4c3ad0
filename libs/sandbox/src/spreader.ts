import { PluginStopped, type Outcome, type ParameterValue, type PluginRow, type PluginUse, type Slot } from '#plan';
import { inputSlots, type CallOrder, type Job, type Reply } from './protocol.js';
import { OutputMeter, type Pace, type Run } from './runs.js';
import { readOutcomes, writeRows } from './tape.js';

/** How long a job should take: long enough to outweigh its way there, and short enough to share the work evenly. */
const JOB_MS = { least: 2, here: 50, elsewhere: 250 };
/** Less work than this is not worth a message to another peer. */
const HELPED_MS_MIN = 200;
const PATIENCE = { ms: 3000, times: 5 };

/** Has another peer run a job. Rejects if it doesn't answer in time. */
export type Helper = (job: Job, patienceMs: number) => Promise<Reply>;

interface Hands {
  readonly run: Run;
  readonly workers: number;
  readonly helpers: readonly Helper[];
}

/** Rows that are worked on, and where their outcomes go. */
interface Chore {
  readonly rows: readonly PluginRow[];
  /** Those of each row, if they are the parts of split calls. */
  readonly parameters?: readonly (readonly ParameterValue[])[];
  readonly outcomes: Outcome[][];
  next: number;
}

/** Works through one batch of calls with as many workers and peers as pay. Outcomes keep the order of the rows. */
export class Spreader {
  readonly #meter = new OutputMeter();
  readonly #inputs: readonly Slot[];

  constructor(
    private readonly use: PluginUse,
    private readonly hands: Hands,
    private readonly pace: Pace,
  ) {
    this.#inputs = inputSlots(use.signature);
  }

  map(rows: readonly PluginRow[]): Promise<Outcome[][]> {
    return this.use.signature.splits ? this.#mapInParts(rows) : this.#spread(rows);
  }

  async #mapInParts(rows: readonly PluginRow[]): Promise<Outcome[][]> {
    const inputs = this.#inputs;
    const { outputs, parameters } = this.use.signature;
    const splits: Outcome[][] = [];
    for (const row of rows) splits.push(await this.#once('split', [row], inputs, [...inputs, ...parameters]));
    const parts = splits.flat().flatMap((part) => (part.kind === 'write' ? [part.values] : []));
    const results = await this.#spread(
      parts.map((values) => values.slice(0, inputs.length)),
      parts.map((values) => values.slice(inputs.length) as ParameterValue[]),
    );
    const merged: Outcome[][] = [];
    let next = 0;
    for (const split of splits) {
      const own = split.at(0)?.kind === 'threw' ? split : results.slice(next, (next += split.length)).flat();
      const thrown = own.find(({ kind }) => kind === 'threw');
      const values = own.flatMap((result) => (result.kind === 'write' ? [result.values] : []));
      merged.push(thrown ? [thrown] : await this.#once('merge', values, outputs, outputs));
    }
    return merged;
  }

  async #once(
    mode: CallOrder['mode'],
    rows: readonly PluginRow[],
    given: readonly Slot[],
    wanted: readonly Slot[],
  ): Promise<Outcome[]> {
    const { signature, parameters } = this.use;
    const order = { mode, signature, parameters, count: rows.length };
    return this.#read(await this.hands.run({ order, tape: writeRows(rows, given) }), 1, wanted)[0];
  }

  async #spread(rows: readonly PluginRow[], parameters?: Chore['parameters']): Promise<Outcome[][]> {
    const { pace, hands } = this;
    const chore = { rows, parameters, outcomes: new Array<Outcome[]>(rows.length), next: 0 };
    // The first call shows how long the others will take.
    if (pace.msPerRow === undefined && rows.length > 0 && !parameters) await this.#runHere(chore, 0, ++chore.next);
    const totalMs = (rows.length - chore.next) * (pace.msPerRow ?? JOB_MS.least);
    const mayShare = this.use.signature.pure || parameters !== undefined;
    const workers = mayShare ? Math.max(1, Math.min(hands.workers, Math.floor(totalMs / JOB_MS.least))) : 1;
    const helpers = mayShare ? hands.helpers.slice(0, Math.floor(totalMs / HELPED_MS_MIN)) : [];
    const share = Math.ceil(rows.length / (workers + helpers.length));
    const lanes = [...new Array<undefined>(workers).fill(undefined), ...helpers];
    const ends = await Promise.allSettled(lanes.map((helper) => this.#work(chore, share, helper)));
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
    return chore.outcomes;
  }

  /** Takes rows until none are left. What a helper loses is redone here, and that helper gets no more. */
  async #work(chore: Chore, share: number, helper: Helper | undefined): Promise<void> {
    const { length } = chore.rows;
    try {
      while (chore.next < length) {
        const most = chore.parameters ? 1 : Math.min(share, this.pace.rowsIn(helper ? JOB_MS.elsewhere : JOB_MS.here));
        const start = chore.next;
        const end = (chore.next = Math.min(length, chore.next + most));
        if (helper && (await this.#runElsewhere(chore, start, end, helper))) continue;
        await this.#runHere(chore, start, end);
        if (helper) return;
      }
    } catch (error) {
      chore.next = length;
      throw error;
    }
  }

  async #runElsewhere(chore: Chore, start: number, end: number, helper: Helper): Promise<boolean> {
    const patienceMs = PATIENCE.ms + PATIENCE.times * (end - start) * (this.pace.msPerRow ?? 0);
    const reply = await helper(this.#jobOf(chore, start, end), patienceMs).catch(() => undefined);
    if (!reply || reply.report.failure !== undefined) return false;
    this.#keep(chore, start, end, reply);
    return true;
  }

  /** The limits are for one item, so the rows of a job that passes one are tried singly. */
  async #runHere(chore: Chore, start: number, end: number): Promise<void> {
    const reply = await this.hands.run(this.#jobOf(chore, start, end));
    const { failure } = reply.report;
    if (failure === undefined) return this.#keep(chore, start, end, reply);
    if (end - start === 1) throw new PluginStopped(failure, chore.parameters ? undefined : start);
    for (let row = start; row < end; row++) await this.#runHere(chore, row, row + 1);
  }

  #jobOf({ rows, parameters }: Chore, start: number, end: number): Job {
    const { signature, parameters: own } = this.use;
    const order = { mode: 'map' as const, signature, parameters: parameters?.[start] ?? own, count: end - start };
    return { order, tape: writeRows(rows.slice(start, end), this.#inputs) };
  }

  #keep({ outcomes }: Chore, start: number, end: number, reply: Reply): void {
    this.#read(reply, end - start, this.use.signature.outputs).forEach((own, i) => (outcomes[start + i] = own));
    this.pace.note(reply, end - start);
  }

  #read(reply: Reply, count: number, slots: readonly Slot[]): Outcome[][] {
    if (reply.report.failure !== undefined) throw new Error(reply.report.failure);
    const outcomes = readOutcomes(reply, count, slots);
    this.#meter.add(reply, outcomes);
    return outcomes;
  }
}
