import type { Wanted } from '#formats';
import type { Append, LogRecord } from '#log';
import type { PluginHost } from '#plan';
import { encodeParcel } from '#records';
import { Scheduler, type Remainder } from '#scheduler';
import type { Assignment, Member, Membership } from '../assignment.js';
import { CheckpointEntries, type EntryChanges } from '../checkpoint/entries.js';
import type { SavedTask } from '../checkpoint/saved-task.js';
import type { Processor, StepWrites } from '../processors/processor.js';
import { resultRecord } from '../processors/result-record.js';
import { Fetcher } from '../reading/fetcher.js';
import type { OutputRecord, PipelineServices } from '../services.js';
import { CursorReader } from './cursor-reader.js';
import { Cursors } from './cursors.js';
import { Executor, type ExecutorHooks } from './executor.js';
import type { TaskInput } from './inputs.js';
import { JoinPacer } from './join-pacer.js';
import { IsolatedPolicy } from './policies/isolated-policy.js';
import type { IsolationPolicy } from './policies/policy.js';
import { SharedPolicy } from './policies/shared-policy.js';
import { ProgressReporter, type ProgressReport } from './progress-reporter.js';
import { SharedCursor } from './shared-cursor.js';
import { PathsByStream } from './stream-paths.js';
import { TaskManager } from './task-manager.js';
import type { Task, TaskCursor } from './tasks/task.js';

/** Under a backlog, a step reads on until it has worked `perCommitMs` times as long as a commit, within the bounds. */
const STEP_MS = { perCommitMs: 4, least: 20, most: 300 };
/** A step stops reading once it has this much to commit. An isolated pipeline's commit may delay the shared one's. */
const STEP_BYTES = { shared: 16 * 2 ** 20, isolated: 2 * 2 ** 20 };
/** A replay reads this long before the live cursors get their next turn. */
const REPLAY_TURN_MS = 20;
/** How many replays may keep the records that they have fetched while they wait for a turn. */
const BUFFERED_REPLAYS_MAX = 16;
/** After one of its own sources has brought items, a pipeline doesn't watch the log for this long. */
const FED_MS = 200;
/** How often an idle isolated pipeline checks whether its members can return to the shared one. */
const REVIEW_MS = 1000;

export interface QuerySettings extends ExecutorHooks {
  /** The pipeline runs members that were too costly for the shared pipeline. */
  readonly isIsolated: boolean;
  /** Gives the host that runs a member's plugins. */
  readonly hostFor?: (member: Member) => PluginHost;
}

/** Runs members on one partition of a stream, in one pass over each of their inputs. */
export class QueryProcessor implements Processor {
  readonly #entries: CheckpointEntries;
  readonly #begun = new Map<Task, SavedTask[]>();
  readonly #policy: IsolationPolicy;
  readonly #cursors: Cursors;
  readonly #paths: PathsByStream;
  readonly #executor: Executor;
  readonly #taskManager: TaskManager;
  readonly #pacer: JoinPacer;
  readonly #reporter: ProgressReporter;
  readonly #reader: CursorReader;
  readonly #scheduler = new Scheduler<TaskCursor>();
  /** The replays that hold fetched records, from the least to the most recently read. */
  readonly #buffered = new Set<TaskCursor>();
  #step = { keepsWatch: false, endMs: 0 };
  /** The end of the stream as far as this pipeline knows, including the items that it has appended itself. */
  #streamEnd: number | undefined;
  #hasFollowed = false;
  #reviewDueMs = Infinity;

  constructor(
    private readonly services: PipelineServices,
    private readonly assignment: Assignment & { readonly partition: number },
    common: ReadonlyMap<string, Buffer>,
    private readonly settings: QuerySettings,
    private readonly wake: () => void,
  ) {
    const { isIsolated, shares, hostFor } = settings;
    this.#entries = new CheckpointEntries(common);
    this.#policy = isIsolated
      ? new IsolatedPolicy((member) => this.#taskManager.movesOf(member), shares.nowMs)
      : new SharedPolicy(shares);
    this.#reporter = new ProgressReporter(!isIsolated);
    this.#cursors = new Cursors(
      isIsolated ? undefined : this.#entries,
      (...place) => this.#createCursor(...place),
      (task) => this.#reporter.noteDeparture(task),
    );
    this.#paths = new PathsByStream(this.#entries, assignment.source);
    const isBegun = (member: Task): boolean => this.#begun.has(member);
    this.#executor = new Executor(() => this.#taskManager, isBegun, this.#policy, services, settings);
    this.#taskManager = new TaskManager(assignment, this.#cursors, this.#reporter.changed, {
      entries: this.#entries,
      partition: assignment.partition,
      begun: this.#begun,
      services,
      policy: this.#policy,
      hostFor,
      paths: (topic) => this.#paths.of(topic).seen,
      guard: (task, work) => this.#executor.guard(task, work),
      watch: this.#executor.watch,
      yieldPoint: this.#executor.yieldPoint,
    });
    this.#pacer = new JoinPacer(services, this.#taskManager, (joinTask, scans) =>
      this.#executor.execute(joinTask, undefined, () => joinTask.idle(scans)),
    );
    this.#reader = new CursorReader(
      this.#cursors,
      this.#taskManager,
      this.#executor,
      this.#pacer,
      this.#paths,
      this.#policy,
    );
  }

  get dueMs(): number {
    if (!this.#taskManager.isComplete) return 0;
    const cursors = this.#cursors.all;
    const hasNews = this.#taskManager.changed.size > 0 || cursors.some((cursor) => cursor.hasNews);
    return cursors.reduce(
      (soonest, { fetcher, fedUntilMs }) => (fetcher.isWaiting ? soonest : Math.min(soonest, fedUntilMs)),
      Math.min(this.#pacer.wakeMs, this.#reviewDueMs, hasNews ? this.#reporter.dueMs : Infinity),
    );
  }

  get wanted(): Wanted | undefined {
    const live = this.#cursors.foremostIn(this.assignment.source);
    return live && this.#reader.dispatcherOf(live).wanted;
  }

  async follow(membership: Membership): Promise<void> {
    if (membership === this.#taskManager.membership && this.#taskManager.isComplete) return;
    const added = await this.#taskManager.follow(membership);
    for (const task of added) this.#executor.noteLoaded(task);
    if (added.some(({ id }) => this.#taskManager.movesOf(id) > 0))
      this.#paths.absorb(new CheckpointEntries(await this.services.loadCommon()));
    // The optimizer is waiting to hear that a halt has been obeyed, so the report must not be delayed.
    if (Object.keys(membership.halts ?? {}).length > 0) this.#reporter.dueMs = 0;
    this.#hasFollowed = true;
  }

  async takeAppend(topic: string, records: Append['records'], settled: Promise<void>): Promise<number | undefined> {
    const { source, partitions } = this.assignment;
    if (topic !== source || partitions > 1) return undefined;
    const start = await this.#reachStreamEnd(settled);
    this.#streamEnd = undefined;
    if (start === undefined) return undefined;
    let first = start;
    for (const { count, bytes } of records) {
      const cursor = this.#cursors.foremostIn(topic);
      if (cursor?.position === first) await this.#feed(cursor, { first, count, bytes });
      first += count;
    }
    this.#streamEnd = first;
    return start;
  }

  async run(keepsWatch: boolean, commitMs: number): Promise<void> {
    const stepMs = Math.min(STEP_MS.most, Math.max(STEP_MS.least, STEP_MS.perCommitMs * commitMs));
    this.#step = { keepsWatch, endMs: this.settings.shares.nowMs() + stepMs };
    this.#pacer.startStep();
    let hasBacklog: boolean;
    do {
      const remainders = await this.#scheduler.round(() => this.#cursors.all);
      hasBacklog = [...remainders.values()].includes('backlog');
    } while (hasBacklog && this.#mayGoOn());
    await this.#pacer.settle();
  }

  async takeWrites(): Promise<StepWrites | undefined> {
    const { outputs, state, closed } = await this.#flushMembers();
    this.#review();
    this.#cursors.save();
    for (const [key, bytes] of this.#entries.takeChanges()) state.set(key, bytes);
    const moves = this.#executor.takeMoves();
    const progress = this.#takeProgress();
    const hasNews = progress.progress.size > 0 || progress.marks !== undefined || this.#hasFollowed;
    if (outputs.length + state.size === 0 && !hasNews && !progress.detached?.length) return undefined;
    this.#hasFollowed = false;
    return { outputs, state, moves, closed, report: { ...progress, ...this.#takeCounts() } };
  }

  endOfResults(topic: string): number | undefined {
    const task = this.assignment.exchange === null ? this.#taskManager.writers.get(topic) : undefined;
    return task && !task.saved.last ? (task.member.succession?.firstResult ?? 0) + task.saved.emitted : undefined;
  }

  close(): void {
    for (const { fetcher } of this.#cursors.all) fetcher.reset();
    for (const task of this.#taskManager.tasks.values()) if (task.state) this.#policy.count(task, -1);
  }

  #createCursor(id: number, position: number, input: TaskInput): TaskCursor {
    const fetcher = new Fetcher(this.services, { topic: input.topic, partition: this.assignment.partition }, this.wake);
    return new SharedCursor<Task>(id, position, input, fetcher, (cursor) => this.#takeTurn(cursor));
  }

  /** Returns the stream's end if the live cursor is there or can soon get there, and otherwise undefined. */
  async #reachStreamEnd(settled: Promise<void>): Promise<number | undefined> {
    const { source: topic } = this.assignment;
    const cursor = this.#cursors.foremostIn(topic);
    if (!cursor) return undefined;
    if (cursor.position === this.#streamEnd) return cursor.position;
    await settled;
    const { end } = await this.services.extent({ topic, partition: 0 });
    const endMs = performance.now() + STEP_MS.most;
    const mayGoOn = (): boolean => cursor.position < end && performance.now() < endMs && this.#hasSpace();
    if (mayGoOn()) await this.#reader.read(cursor, false, mayGoOn);
    return this.#cursors.foremostIn(topic)?.position === end ? end : undefined;
  }

  async #feed(cursor: TaskCursor, record: LogRecord): Promise<void> {
    cursor.fetcher.reset(false);
    cursor.fedUntilMs = performance.now() + FED_MS;
    await this.#reader.consume(cursor, record);
  }

  async #takeTurn(cursor: TaskCursor): Promise<Remainder> {
    const { keepsWatch } = this.#step;
    if (keepsWatch && (cursor.fetcher.isWaiting || performance.now() < cursor.fedUntilMs)) return 'none';
    if (cursor === this.#cursors.foremostIn(cursor.input))
      return this.#reader.read(cursor, keepsWatch, () => {
        cursor.fetcher.readAhead();
        return this.#mayGoOn();
      });
    this.#keepBuffered(cursor);
    const endMs = performance.now() + REPLAY_TURN_MS;
    return this.#reader.read(cursor, keepsWatch, () => performance.now() < endMs && this.#mayGoOn());
  }

  #keepBuffered(cursor: TaskCursor): void {
    this.#buffered.delete(cursor);
    const [oldest] = this.#buffered.add(cursor);
    if (this.#buffered.size <= BUFFERED_REPLAYS_MAX) return;
    this.#buffered.delete(oldest);
    oldest.fetcher.reset();
  }

  #mayGoOn(): boolean {
    return this.settings.shares.nowMs() < this.#step.endMs && this.#hasSpace();
  }

  #hasSpace(): boolean {
    return this.#executor.pendingBytes < (this.settings.isIsolated ? STEP_BYTES.isolated : STEP_BYTES.shared);
  }

  async #flushMembers(): Promise<{ outputs: OutputRecord[]; state: EntryChanges; closed: string[] }> {
    for (const task of this.#begun.keys()) this.#executor.guard(task, () => task.flush());
    await this.#executor.reserve(this.#begun.keys());
    const flushed = { outputs: [] as OutputRecord[], state: new Map() as EntryChanges, closed: [] as string[] };
    for (const task of this.#begun.keys()) {
      const { records, state } = task.writes.take();
      for (const record of records) flushed.outputs.push(this.#outputOf(task.member, record));
      if (task.saved.last) flushed.closed.push(task.id);
      else for (const [key, bytes] of state) flushed.state.set(key, bytes);
      this.#taskManager.changed.add(task);
    }
    this.#begun.clear();
    this.#executor.pendingBytes = 0;
    return flushed;
  }

  #outputOf(member: Member, { first, count, bytes }: LogRecord): OutputRecord {
    const { partition, exchange } = this.assignment;
    if (member.kind !== 'subscription')
      return { member: member.id, topic: member.output, partition, first, count, bytes };
    if (exchange === null) return { member: member.id, ...resultRecord(member, first, count, bytes) };
    const parcel = encodeParcel({ serial: member.serial, count, bytes });
    return { member: member.id, topic: exchange, partition, first: 0, count: 1, bytes: parcel };
  }

  /** Hands over the members that the policy wants in another pipeline. */
  #review(): void {
    // A member whose work was undone has no cursor until it is loaded again.
    const isCaughtUp = this.#taskManager.isComplete && this.#cursors.all.every(({ fetcher }) => fetcher.isCaughtUp);
    for (const [task, departure] of this.#policy.departures(this.#taskManager.tasks.values(), isCaughtUp))
      this.#executor.handOver(task, departure);
    if (this.settings.isIsolated) this.#reviewDueMs = performance.now() + REVIEW_MS;
  }

  /** Takes the members' progress if a report is due. Otherwise it is left for a later step. */
  #takeProgress(): ProgressReport {
    const isDue = !this.#step.keepsWatch || performance.now() >= this.#reporter.dueMs;
    return isDue ? this.#reporter.take(this.#cursors.all, this.#paths.count) : { progress: new Map() };
  }

  #takeCounts(): Omit<StepWrites['report'], keyof ProgressReport> {
    const { itemsRead, flowReads } = this.#reader;
    const busyMs = this.#reader.busyMs + this.#executor.busyMs;
    const own = this.#cursors.all.filter(
      ({ taskInput }) => taskInput.flow !== null || taskInput.topic === this.assignment.source,
    );
    const position =
      own.length > 0 ? own.reduce((least, cursor) => Math.min(least, cursor.position), Infinity) : undefined;
    Object.assign(this.#reader, { itemsRead: 0, busyMs: 0, flowReads: [] });
    this.#executor.busyMs = 0;
    return { itemsRead, flowReads, busyMs, position };
  }
}
