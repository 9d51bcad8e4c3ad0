import { setImmediate } from 'node:timers/promises';
import { Structure, type Batch, type Field } from '#batch';
import { Expired, type Log, type LogRecord, type Partition, type Reading } from '#log';
import type { StateEntries } from '#operators';
import { decodeItems, encodeParcel, type Progress } from '#records';
import type { Assignment, Member, Membership } from './assignment.js';
import type { Checkpoint } from './checkpoint.js';
import { Cursors, type Cursor } from './cursors.js';
import type { Pipeline } from './pipeline.js';
import { forgetSubscriber, Subscriber, type SavedSubscriber, type SubscriberContext } from './subscriber.js';

/** A step reads no further record once it has this much to commit. */
const STEP_OUTPUT_BYTES = 16 * 2 ** 20;
/** How long it computes before it lets heartbeats and other pipelines in. */
const TURN_MS = 20;

function groupBySubscriber(entries: Map<string, unknown>): Map<string, StateEntries> {
  const states = new Map<string, StateEntries>();
  for (const [path, value] of entries) {
    const id = path.slice(0, path.indexOf('/'));
    states.set(id, (states.get(id) ?? new Map<string, unknown>()).set(path.slice(id.length + 1), value));
  }
  return states;
}

/** Runs all the subscriptions of one partition in one pass over it. */
export class QueryPipeline implements Pipeline {
  itemsRead = 0;
  busyMs = 0;
  readonly #source: Partition;
  readonly #cursors: Cursors;
  readonly #structure: Structure;
  readonly #context: SubscriberContext;
  readonly #subscribers = new Map<string, Subscriber>();
  readonly #changed = new Set<Subscriber>();
  #fields: readonly Field[];
  #parcelCount: number;
  #newestSerial: number;
  #membership: Membership | undefined;
  #turnStart = 0;

  constructor(
    private readonly log: Log,
    private readonly assignment: Assignment,
    partition: number,
    private readonly checkpoint: Checkpoint,
  ) {
    this.#source = { topic: assignment.source, partition };
    this.#cursors = new Cursors(checkpoint);
    this.#structure = new Structure(checkpoint.take('structure'));
    this.#fields = [...this.#structure.items];
    this.#parcelCount = checkpoint.take('parcels') ?? 0;
    this.#newestSerial = checkpoint.take('newest') ?? 0;
    this.#context = {
      checkpoint,
      partition,
      fields: () => this.#fields,
      deliver: (...record) => this.#deliver(...record),
    };
  }

  get position(): number | undefined {
    return this.#cursors.due().at(-1)?.position;
  }

  async step(membership: Membership, waitUntil?: AbortSignal): Promise<boolean> {
    const hasChanged = membership !== this.#membership;
    if (hasChanged) this.#follow(membership);
    const due = this.#cursors.due();
    for (const cursor of due) await this.#advance(cursor, due.length === 1 && !hasChanged ? waitUntil : undefined);
    this.#cursors.prune();
    return (await this.checkpoint.commit()) || hasChanged;
  }

  takeProgress(): Map<string, Progress> {
    const progress = new Map([...this.#changed].map((subscriber) => [subscriber.id, subscriber.progress()]));
    this.#changed.clear();
    return progress;
  }

  release(): Promise<void> {
    return this.checkpoint.release();
  }

  #follow(membership: Membership): void {
    // Following a list from an optimizer that has lost the lead would drop the subscriptions that it never knew.
    if (membership.horizon < this.#newestSerial)
      throw new Error('the list of subscriptions is older than the checkpoint');
    const saved = this.checkpoint.takeAll<SavedSubscriber>('subscriber');
    const states = groupBySubscriber(this.checkpoint.takeAll('state'));
    const ids = new Set(membership.members.map(({ id }) => id));
    for (const id of saved.keys())
      if (!ids.has(id)) forgetSubscriber(this.checkpoint, id, states.get(id)?.keys() ?? []);
    for (const subscriber of this.#subscribers.values()) if (!ids.has(subscriber.id)) this.#remove(subscriber);
    for (const member of membership.members)
      if (!this.#subscribers.has(member.id)) this.#add(member, saved.get(member.id), states.get(member.id));
    this.#cursors.prune();
    this.#membership = membership;
  }

  #add(member: Member, known: SavedSubscriber | undefined, state: StateEntries = new Map()): void {
    const saved = known ?? {
      position: member.starts[this.#source.partition],
      emitted: 0,
      expired: 0,
      isOnFallback: false,
      switches: [],
    };
    saved.position = this.#cursors.positionOf(saved.cursor) ?? saved.position;
    const subscriber = new Subscriber(member, saved, state, this.#context);
    if (subscriber.activate(this.assignment.isFallback)) this.#cursors.join(subscriber);
    else this.#cursors.leave(subscriber);
    if (member.serial > this.#newestSerial) this.checkpoint.set('newest', (this.#newestSerial = member.serial));
    this.#subscribers.set(member.id, subscriber);
    this.#changed.add(subscriber);
  }

  #remove(subscriber: Subscriber): void {
    this.#cursors.leave(subscriber);
    subscriber.forget();
    this.#subscribers.delete(subscriber.id);
    this.#changed.delete(subscriber);
  }

  async #advance(cursor: Cursor, waitUntil: AbortSignal | undefined): Promise<void> {
    const subscribers = [...cursor.subscribers];
    const from = cursor.position;
    const reading = await this.#read(cursor, waitUntil);
    if (reading) await this.#consume(cursor, subscribers, reading);
    if (cursor.position === from && !reading?.closing) return;
    for (const subscriber of subscribers) {
      subscriber.saveState();
      this.#changed.add(subscriber);
    }
  }

  /** Undefined if retention has passed the cursor, which then moves on to what is left. */
  async #read(cursor: Cursor, waitUntil: AbortSignal | undefined): Promise<Reading | undefined> {
    try {
      return await this.log.read(this.#source, cursor.position, waitUntil);
    } catch (error) {
      if (!(error instanceof Expired)) throw error;
      for (const subscriber of cursor.subscribers) subscriber.skipTo(error.start);
      this.#cursors.advance(cursor, error.start);
      return undefined;
    }
  }

  async #consume(cursor: Cursor, subscribers: readonly Subscriber[], { records, closing }: Reading): Promise<void> {
    for (const [index, record] of records.entries()) {
      if (index > 0 && this.checkpoint.pendingBytes > STEP_OUTPUT_BYTES) return;
      await this.#run(record, cursor.position, subscribers);
      if (!this.#cursors.advance(cursor, record.first + record.count)) return;
    }
    if (closing) for (const subscriber of subscribers) subscriber.end();
  }

  async #run(record: LogRecord, position: number, subscribers: readonly Subscriber[]): Promise<void> {
    this.#turnStart = performance.now();
    const batch = this.#decode(record, position);
    for (const subscriber of subscribers) {
      subscriber.push(batch);
      if (performance.now() - this.#turnStart > TURN_MS) await this.#endTurn();
    }
    this.itemsRead += batch.length;
    await this.#endTurn();
  }

  async #endTurn(): Promise<void> {
    this.busyMs += performance.now() - this.#turnStart;
    await setImmediate();
    this.#turnStart = performance.now();
  }

  #decode({ bytes, first }: LogRecord, position: number): Batch {
    const batch = decodeItems(bytes, first).slice(position - first);
    if (this.#structure.observe(batch)) {
      this.#fields = [...this.#structure.items];
      this.checkpoint.set('structure', this.#fields);
    }
    return batch;
  }

  #deliver({ results, serial }: Member, first: number, count: number, bytes: Buffer): void {
    const { exchange } = this.assignment;
    if (exchange === null) return this.checkpoint.output({ topic: results, partition: 0, first, count, bytes });
    const { partition } = this.#source;
    this.checkpoint.output({
      topic: exchange,
      partition,
      first: this.#parcelCount,
      count: 1,
      bytes: encodeParcel({ serial, count, bytes }),
    });
    this.checkpoint.set('parcels', ++this.#parcelCount);
  }
}
