import { Expired } from '#common';
import type { LogReader } from '#log';
import { decodeClosing, decodeParcel, encodeClosing, sumProgress, type Parcel, type MemberProgress } from '#records';
import type { Membership, SubscriptionMember } from '../assignment.js';
import type { CheckpointEntries } from '../checkpoint/entries.js';
import { Fetcher } from '../reading/fetcher.js';
import type { OutputRecord } from '../services.js';
import type { Processor, StepWrites } from './processor.js';
import { resultRecord } from './result-record.js';

/** A step reads about this much at most from each partition. */
const STEP_BYTES = 4 * 2 ** 20;

/** The merger's entry in the checkpoint for one subscription. */
interface MergeState {
  readonly serial: number;
  emitted: number;
  /** The final progress of each partition that has closed. */
  readonly closings: MemberProgress[];
  isClosed: boolean;
}

/** Gives the results of a partitioned stream one lasting order, so that a reader can resume by their number. */
export class Merger implements Processor {
  readonly #positions: number[];
  readonly #fetchers: readonly Fetcher[];
  /** The partitions whose next parcel belongs to a subscription that this pipeline has not yet heard of. */
  readonly #blocked = new Set<Fetcher>();
  readonly #merged: Map<string, MergeState>;
  #membership: Membership = { members: [], horizon: 0 };
  #bySerial = new Map<number, SubscriptionMember>();
  #outputs: OutputRecord[] = [];
  #hasNews = false;

  constructor(
    log: LogReader,
    exchange: string,
    partitions: number,
    private readonly entries: CheckpointEntries,
    wake: () => void,
  ) {
    this.#positions = entries.take('positions') ?? Array.from({ length: partitions }, () => 0);
    this.#fetchers = this.#positions.map((_, partition) => new Fetcher(log, { topic: exchange, partition }, wake));
    this.#merged = entries.takeAll('merged');
  }

  get dueMs(): number {
    return this.#fetchers.every((fetcher) => fetcher.isWaiting || this.#blocked.has(fetcher)) ? Infinity : 0;
  }

  follow(membership: Membership): void {
    if (membership === this.#membership) return;
    const members = membership.members.filter((member) => member.kind === 'subscription');
    this.#membership = membership;
    this.#bySerial = new Map(members.map((member) => [member.serial, member]));
    this.#forgetRemoved();
    this.#blocked.clear();
    this.#hasNews = true;
  }

  async run(keepsWatch: boolean): Promise<void> {
    await Promise.all(this.#fetchers.map((_, partition) => this.#read(partition, keepsWatch)));
  }

  takeWrites(): StepWrites | undefined {
    if (!this.#hasNews && !this.entries.hasChanges) return undefined;
    const outputs = this.#outputs;
    const itemsRead = outputs.reduce((sum, { count }) => sum + count, 0);
    const report = { progress: this.#progressOfHalted(), flowReads: [], itemsRead, busyMs: 0 };
    this.#outputs = [];
    this.#hasNews = false;
    return { outputs, state: this.entries.takeChanges(), moves: [], closed: [], report };
  }

  close(): void {
    for (const fetcher of this.#fetchers) fetcher.reset();
  }

  /** Reports on halted subscriptions, so that the optimizer can tell when all their results have been merged. */
  #progressOfHalted(): Map<string, MemberProgress> {
    return new Map(
      Object.entries(this.#membership.halts ?? {}).map(([id, token]) => {
        const { emitted = 0, isClosed } = this.#merged.get(id) ?? {};
        return [id, { ...sumProgress([]), emitted, isEnded: isClosed, halt: { token, positions: [] } }];
      }),
    );
  }

  #forgetRemoved(): void {
    for (const [id, { serial }] of this.#merged) {
      if (this.#bySerial.has(serial) || serial > this.#membership.horizon) continue;
      this.#merged.delete(id);
      this.entries.set(`merged/${id}`, undefined);
    }
  }

  async #read(partition: number, keepsWatch: boolean): Promise<void> {
    const fetcher = this.#fetchers[partition];
    for (let bytes = 0; bytes < STEP_BYTES && !this.#blocked.has(fetcher);) {
      const fetched = await fetcher.next(this.#positions[partition], keepsWatch);
      if (fetched instanceof Expired) return this.#skipTo(partition, fetched.start);
      if (!fetched || !('record' in fetched)) return;
      const parcel = decodeParcel(fetched.record.bytes);
      if (parcel.serial > this.#membership.horizon) return void this.#blocked.add(fetcher);
      const member = this.#bySerial.get(parcel.serial);
      if (member) this.#forward(member, parcel);
      this.#moveTo(partition, this.#positions[partition] + 1);
      bytes += parcel.bytes.length;
    }
  }

  #skipTo(partition: number, position: number): void {
    for (const member of this.#bySerial.values())
      this.#close(member, 'results passed their retention before they were merged');
    this.#moveTo(partition, position);
    this.#fetchers[partition].reset();
  }

  #moveTo(partition: number, position: number): void {
    this.#positions[partition] = position;
    this.entries.set('positions', this.#positions);
  }

  #stateOf({ id, serial }: SubscriptionMember): MergeState {
    const merged = this.#merged.get(id) ?? { serial, emitted: 0, closings: [], isClosed: false };
    this.#merged.set(id, merged);
    return merged;
  }

  #forward(member: SubscriptionMember, { count, bytes }: Parcel): void {
    const merged = this.#stateOf(member);
    if (merged.isClosed) return;
    if (count > 0) this.#outputs.push(resultRecord(member, merged.emitted, count, bytes));
    else merged.closings.push(decodeClosing(bytes));
    merged.emitted += count;
    this.entries.set(`merged/${member.id}`, merged);
    const { failure } = sumProgress(merged.closings);
    if (failure !== undefined || merged.closings.length === this.#positions.length) this.#close(member, failure);
  }

  #close(member: SubscriptionMember, failure: string | undefined): void {
    const merged = this.#stateOf(member);
    if (merged.isClosed) return;
    merged.isClosed = true;
    const last = { ...sumProgress(merged.closings), emitted: merged.emitted, isEnded: true, failure };
    this.#outputs.push(resultRecord(member, merged.emitted, 0, encodeClosing(last)));
    this.entries.set(`merged/${member.id}`, merged);
  }
}
