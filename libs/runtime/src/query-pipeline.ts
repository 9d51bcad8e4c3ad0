import { setImmediate, setTimeout } from 'node:timers/promises';
import { Expired, type Log, type LogRecord, type Reading } from '#log';
import { NO_DATASETS } from '#operators';
import { addTraffic, type Traffic } from '#plan';
import { decodeFlowEnd, decodeRows, encodeParcel, type Progress } from '#records';
import type { Assignment, Member, Membership } from './assignment.js';
import { Audience } from './audience.js';
import { Cargo } from './cargo.js';
import type { Checkpoint } from './checkpoint.js';
import { Cursors, type Cursor } from './cursors.js';
import type { Faults } from './faults.js';
import type { Input } from './inputs.js';
import { Pacer } from './pacer.js';
import type { HostFor, Pipeline } from './pipeline.js';
import { readAny } from './read-any.js';
import { resultRecord } from './result-record.js';
import { Roster } from './roster.js';
import { PathsByStream, type StreamPaths } from './stream-paths.js';
import type { Task } from './tasks/task.js';

/** A step reads no further record once it has this much to commit, or has worked this long. */
const STEP_OUTPUT_BYTES = 16 * 2 ** 20;
const STEP_MS = 1000;
/** A reading of this size shows a backlog. The step then reads on, until it has worked so many times as long as a commit takes. */
const BACKLOG = { bytes: 2 ** 20, workPerCommit: 4 };
/** How long it computes before it lets heartbeats and other pipelines in. */
const TURN_MS = 20;
/** Timers can't be set for weeks. */
const SLEEP_MS_MAX = 3600_000;

function sleepUntil(timeMs: number, signal: AbortSignal): Promise<unknown> {
  const ms = Math.min(Math.max(0, timeMs - performance.now()), SLEEP_MS_MAX);
  return setTimeout(ms, undefined, { signal }).catch(() => undefined);
}

/** Runs all that one peer does with one partition of a stream, in one pass over each of its inputs. */
export class QueryPipeline implements Pipeline {
  itemsRead = 0;
  busyMs = 0;
  readonly #cursors: Cursors;
  readonly #roster: Roster;
  readonly #pacer: Pacer;
  readonly #paths: PathsByStream;
  #traffic = new Map<string, Traffic>();
  readonly #audiences = new WeakMap<Cursor, Audience>();
  /** The tasks that have got a record in this step. */
  readonly #touched = new Set<Task>();
  #commitMs = 0;
  /** Its memory may be ahead of its checkpoint. */
  #isAhead = false;
  #parcelCount: number;
  #turnStart = 0;

  constructor(
    private readonly log: Log,
    private readonly assignment: Assignment,
    private readonly partition: number,
    private readonly checkpoint: Checkpoint,
    private readonly faults: Faults,
    hostFor?: HostFor,
  ) {
    this.#cursors = new Cursors(checkpoint);
    this.#paths = new PathsByStream(checkpoint, assignment.source);
    this.#parcelCount = checkpoint.take('parcels') ?? 0;
    this.#roster = new Roster(
      assignment,
      this.#cursors,
      {
        checkpoint,
        partition,
        faults,
        paths: (topic) => this.#paths.of(topic).seen,
        send: (...record) => this.#send(...record),
      },
      hostFor,
    );
    this.#pacer = new Pacer(log, this.#roster);
  }

  get position(): number | undefined {
    return this.#cursors.due().findLast(({ tasks }) => [...tasks.keys()].some((task) => task.owner === task))?.position;
  }

  async step(membership: Membership, waitUntil?: AbortSignal): Promise<boolean> {
    const hasChanged = membership !== this.#roster.membership;
    this.#isAhead = true;
    if (hasChanged) this.#follow(membership);
    const due = this.#cursors.due();
    const waitsInRead = due.length === 1 && !hasChanged && this.#pacer.wakeMs === Infinity;
    this.#isAhead = !waitsInRead;
    this.#pacer.startStep();
    for (const cursor of due) {
      const hasBacklog = await this.#advance(cursor, waitsInRead ? waitUntil : undefined);
      if (hasBacklog && due.length === 1) await this.#catchUp(cursor, waitUntil);
    }
    await this.#pacer.settle();
    if ((await this.#commit()) || hasChanged) return true;
    if (waitsInRead || due.length === 0 || !waitUntil) return false;
    const { wakeMs } = this.#pacer;
    const reads = due.map((cursor) => (signal: AbortSignal) => this.#read(cursor, signal));
    await readAny([...reads, (signal) => sleepUntil(wakeMs, signal)], waitUntil);
    // A timer can be a little early, and the caller rests after a step that has done nothing.
    return (await this.step(membership)) || wakeMs < Infinity;
  }

  takeProgress(): Map<string, Progress> {
    if (this.#isAhead) return new Map();
    const progress = new Map([...this.#roster.changed].map((task) => [task.id, task.progress()]));
    this.#roster.changed.clear();
    return progress;
  }

  takeTraffic(): Map<string, Traffic> {
    const traffic = this.#traffic;
    this.#traffic = new Map();
    return traffic;
  }

  release(): Promise<void> {
    return this.checkpoint.release();
  }

  #follow(membership: Membership): void {
    this.#roster.follow(membership);
    const readers = [...this.#roster.joiners].flatMap((joiner) => joiner.readers);
    this.#paths.keepOnly(new Set(readers.map((reader) => this.#roster.sourceOf(reader))));
  }

  async #commit(): Promise<boolean> {
    const startMs = performance.now();
    for (const { owner } of this.#touched) owner.saveState();
    this.#touched.clear();
    this.faults.requireUnspoiled();
    this.#cursors.prune();
    const hasCommitted = await this.checkpoint.commit();
    this.faults.forgetReached();
    if (hasCommitted) this.#commitMs = performance.now() - startMs;
    this.#isAhead = false;
    return hasCommitted;
  }

  /** A commit costs much the same for few results as for many, and most with many subscriptions. */
  async #catchUp(cursor: Cursor, interrupted: AbortSignal | undefined): Promise<void> {
    const deadlineMs = performance.now() + Math.min(STEP_MS, BACKLOG.workPerCommit * this.#commitMs);
    const mayGoOn = (): boolean =>
      performance.now() < deadlineMs && this.checkpoint.pendingBytes < STEP_OUTPUT_BYTES && !interrupted?.aborted;
    while (mayGoOn() && (await this.#advance(cursor, undefined)));
  }

  /** Returns whether it has met a backlog. */
  async #advance(cursor: Cursor, waitUntil: AbortSignal | undefined): Promise<boolean> {
    if (cursor.tasks.size === 0) return false;
    const [tasks, from, input] = [new Map(cursor.tasks), cursor.position, cursor.input as Input];
    const reading = await this.#read(cursor, waitUntil);
    this.#isAhead = true;
    if (reading instanceof Expired) this.#skip(tasks, input.base + reading.start);
    else {
      await this.#consume(cursor, tasks, reading);
      if (cursor.position === from && !reading.closing) return false;
    }
    for (const { owner } of tasks.keys()) this.#roster.changed.add(owner);
    if (reading instanceof Expired || reading.closing) return false;
    return reading.records.reduce((sum, { bytes }) => sum + bytes.length, 0) > BACKLOG.bytes;
  }

  async #read({ input, position }: Cursor, waitUntil: AbortSignal | undefined): Promise<Reading | Expired> {
    const { topic, base } = input as Input;
    try {
      return await this.log.read({ topic, partition: this.partition }, position - base, waitUntil);
    } catch (error) {
      if (error instanceof Expired) return error;
      throw error;
    }
  }

  /** Retention has passed these tasks, which move on to what is left. */
  #skip(tasks: Cursor['tasks'], position: number): void {
    for (const [task, until] of tasks) {
      if (task.isActive) task.skipTo(Math.min(position, until));
      this.#roster.place(task);
    }
  }

  async #consume(cursor: Cursor, tasks: Cursor['tasks'], { records, closing }: Reading): Promise<void> {
    const input = cursor.input as Input;
    const { base, flow } = input;
    const audience = this.#audienceOf(cursor, [...tasks.keys()]);
    const bounded = [...tasks].filter(([, until]) => until < Infinity);
    const deadlineMs = performance.now() + STEP_MS;
    for (const [index, record] of records.entries()) {
      if (index > 0 && (this.checkpoint.pendingBytes > STEP_OUTPUT_BYTES || performance.now() > deadlineMs)) return;
      const end = base + record.first + record.count;
      await this.#run({ ...record, first: base + record.first }, input, tasks, audience);
      const isAlone = this.#cursors.advance(cursor, end);
      const leaving = bounded.filter(([, until]) => until <= end);
      for (const [task] of leaving) this.#roster.place(task);
      if ((await this.#pacer.holdBack(tasks)) || !isAlone || leaving.length > 0) return;
    }
    if (!closing) return;
    const { lastRows } = decodeFlowEnd(closing);
    this.#meter(flow, lastRows ? decodeRows(lastRows).length : 0, closing.length);
    for (const task of tasks.keys()) {
      this.#touched.add(task);
      await task.end(closing);
    }
  }

  #audienceOf(cursor: Cursor, tasks: readonly Task[]): Audience {
    const datasets = this.#roster.membership?.datasets ?? NO_DATASETS;
    const audience = this.#audiences.get(cursor) ?? new Audience(datasets);
    this.#audiences.set(cursor, audience);
    audience.follow(tasks, datasets);
    return audience;
  }

  async #run(record: LogRecord, { topic, flow }: Input, tasks: Cursor['tasks'], audience: Audience): Promise<void> {
    this.#turnStart = performance.now();
    const paths = this.#paths.of(flow === null ? topic : this.assignment.source);
    const cargo = new Cargo(record, (batch) => paths.observe(batch), {
      wanted: audience.wanted,
      onFields: (fields) => paths.absorbDeclared(fields),
    });
    paths.absorb(cargo.notes.fields ?? []);
    this.#meter(flow, cargo.length, record.bytes.length);
    if (cargo.isGap) {
      for (const [task, until] of tasks) if (task.isActive) task.skipTo(Math.min(record.first + record.count, until));
    } else await this.#hand(cargo, paths, tasks, audience);
    this.itemsRead += cargo.length;
    await this.#endTurn();
  }

  async #hand(cargo: Cargo, paths: StreamPaths, tasks: Cursor['tasks'], audience: Audience): Promise<void> {
    for (const [task, rows] of audience.route(cargo)) {
      this.#touched.add(task);
      await task.push(cargo, rows);
      if (performance.now() - this.#turnStart > TURN_MS) await this.#endTurn();
    }
    // The record has been decoded by now, so its paths are known. A failure undoes what the task has made of it.
    if (paths.hasRepeatedNames) {
      for (const task of tasks.keys()) {
        this.#touched.add(task);
        await task.checkNames();
      }
    }
    const nowMs = Date.now();
    for (const task of tasks.keys()) task.pass(cargo, nowMs);
  }

  async #endTurn(): Promise<void> {
    this.busyMs += performance.now() - this.#turnStart;
    await setImmediate();
    this.#turnStart = performance.now();
  }

  #meter(flow: string | null, items: number, bytes: number): void {
    if (flow !== null) this.#traffic.set(flow, addTraffic(this.#traffic.get(flow), { items, bytes }));
  }

  #send(member: Member, first: number, count: number, bytes: Buffer): void {
    const { partition, checkpoint } = this;
    const { exchange } = this.assignment;
    if (member.kind !== 'subscription')
      return checkpoint.output({ topic: member.output, partition, first, count, bytes });
    if (exchange === null) return checkpoint.output(resultRecord(member, first, count, bytes));
    const parcel = encodeParcel({ serial: member.serial, count, bytes });
    checkpoint.output({ topic: exchange, partition, first: this.#parcelCount, count: 1, bytes: parcel });
    checkpoint.set('parcels', ++this.#parcelCount);
  }
}
