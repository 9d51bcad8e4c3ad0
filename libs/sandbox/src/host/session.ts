import { createHash, randomUUID } from 'node:crypto';
import { PluginStopped, type PluginOutcome, type PluginTuple, type PluginSession, type PluginUse } from '#plan';
import { inMegabytes, PLUGIN_LIMITS } from '../limits.js';
import { inputSlots, type OperatorOrder, type JobReply, type StateEntry } from '../protocol.js';
import { OutputMeter, Pace, pluginFailure, type Run } from './runs.js';
import { readOutcomes, writeRows } from './tape.js';
import type { Affinity } from '../pool/worker-pool.js';

const JOB_MS = 50;
/** The checkpoint's entry that lists the streams which have ended. */
const ENDED = 'ended';
const ENTRY_OVERHEAD_BYTES = 64;

/** Hashes a key, since a plugin's keys can be any text and a checkpoint's keys can't. */
function nameOf(key: string): string {
  return createHash('sha256').update(JSON.stringify(key)).digest('base64url').slice(0, 22);
}

function sizeOf(key: string, json: string | null | undefined): number {
  return typeof json === 'string' ? ENTRY_OVERHEAD_BYTES + key.length + json.length : 0;
}

/** Keeps a copy of an operator's state outside its worker, so that any worker can go on from the last job. */
export class OperatorSession implements PluginSession {
  readonly #state = new Map<string, string>();
  readonly #ended: Set<number>;
  readonly #affinity: Affinity = {};
  readonly #pace = new Pace();
  #changes = new Map<string, unknown>();
  #stateBytes = 0;
  #revision = randomUUID();

  constructor(
    private readonly use: PluginUse,
    private readonly run: Run,
    saved: ReadonlyMap<string, unknown>,
  ) {
    this.#ended = new Set(saved.get(ENDED) as number[] | undefined);
    for (const [name, entry] of saved) if (name !== ENDED) this.#store(JSON.parse(entry as string) as StateEntry);
  }

  get hasEnded(): boolean {
    return this.#ended.size === this.use.signature.streams.length;
  }

  async push(stream: number, rows: readonly PluginTuple[]): Promise<PluginOutcome[][]> {
    const outcomes: PluginOutcome[][] = [];
    const meter = new OutputMeter();
    // The limits are for one item, so the rows of a job that exceeds one are tried again singly.
    for (let singlyUntil = 0; outcomes.length < rows.length;) {
      const start = outcomes.length;
      const own = rows.slice(start, start + (start < singlyUntil ? 1 : this.#pace.rowsIn(JOB_MS)));
      const reply = await this.#ask('push', stream, own);
      if (reply.report.failure !== undefined && own.length > 1) singlyUntil = start + own.length;
      else for (const ofRow of this.#accept(reply, own.length, meter, start)) outcomes.push(ofRow);
    }
    return outcomes;
  }

  async end(stream: number): Promise<PluginOutcome[]> {
    const [outcomes] = this.#accept(await this.#ask('end', stream, []), 1, new OutputMeter());
    this.#changes.set(ENDED, [...this.#ended.add(stream)]);
    return outcomes;
  }

  takeChanges(): Map<string, unknown> {
    const changes = this.#changes;
    this.#changes = new Map();
    return changes;
  }

  async #ask(mode: OperatorOrder['mode'], stream: number, rows: readonly PluginTuple[]): Promise<JobReply> {
    const { signature, parameters } = this.use;
    const from = this.#revision;
    const to = (this.#revision = randomUUID());
    const order = { mode, signature, parameters, stream, count: rows.length, from, to };
    const tape = writeRows(rows, inputSlots(signature, stream));
    const reply = await this.run({ order, tape }, this.#affinity);
    return reply.report.needsState
      ? this.run({ order: { ...order, state: [...this.#state] }, tape }, this.#affinity)
      : reply;
  }

  #accept(reply: JobReply, count: number, meter: OutputMeter, row?: number): PluginOutcome[][] {
    try {
      const { failure, changes = [] } = reply.report;
      if (failure !== undefined) throw new PluginStopped(failure, row);
      const outcomes = readOutcomes(reply, count, this.use.signature.outputs);
      meter.add(reply, outcomes);
      this.#pace.note(reply, count);
      for (const entry of changes.filter(([key, json]) => (this.#state.get(key) ?? null) !== json)) {
        this.#store(entry);
        this.#changes.set(nameOf(entry[0]), entry[1] === null ? undefined : JSON.stringify(entry));
      }
      if (this.#stateBytes > PLUGIN_LIMITS.stateBytes)
        throw new Error(`its state is larger than ${inMegabytes(PLUGIN_LIMITS.stateBytes)}`);
      return outcomes;
    } catch (error) {
      throw pluginFailure(this.use, error as Error);
    }
  }

  #store([key, json]: StateEntry): void {
    this.#stateBytes += sizeOf(key, json) - sizeOf(key, this.#state.get(key));
    if (json === null) this.#state.delete(key);
    else this.#state.set(key, json);
  }
}
