import { Expired, type Log, type Reading } from '#log';
import type { Traffic } from '#plan';
import { decodeClosing, decodeParcel, encodeClosing, sumProgress, type Parcel, type Progress } from '#records';
import type { SubscriptionMember, Membership } from './assignment.js';
import type { Checkpoint } from './checkpoint.js';
import type { Pipeline } from './pipeline.js';
import { readAny } from './read-any.js';
import { resultRecord } from './result-record.js';

interface Merged {
  readonly serial: number;
  emitted: number;
  /** The last words of the partitions that have closed. */
  readonly closings: Progress[];
  isClosed: boolean;
}

/** Gives the results of a partitioned stream one lasting order, so that a reader can resume by their number. */
export class MergePipeline implements Pipeline {
  itemsRead = 0;
  readonly busyMs = 0;
  readonly #positions: number[];
  readonly #merged: Map<string, Merged>;
  #halts: Membership['halts'];
  #progress = new Map<string, Progress>();

  constructor(
    private readonly log: Log,
    private readonly exchange: string,
    partitions: number,
    private readonly checkpoint: Checkpoint,
  ) {
    this.#positions = checkpoint.take('positions') ?? Array.from({ length: partitions }, () => 0);
    this.#merged = checkpoint.takeAll('merged');
  }

  async step(membership: Membership, waitUntil?: AbortSignal): Promise<boolean> {
    const { horizon } = membership;
    const members = membership.members.filter((member) => member.kind === 'subscription');
    const bySerial = new Map(members.map((member) => [member.serial, member]));
    this.#forgetRemoved(bySerial, horizon);
    const hasNewHalts = membership.halts !== this.#halts;
    this.#halts = membership.halts;
    const readings = await this.#readAll(members, hasNewHalts ? undefined : waitUntil);
    readings.forEach(({ records }, partition) => {
      for (const { bytes } of records) {
        const parcel = decodeParcel(bytes);
        // A partition's pipeline may hear of a subscription before this one does.
        if (parcel.serial > horizon) return;
        const member = bySerial.get(parcel.serial);
        if (member) this.#forward(member, parcel);
        this.#moveTo(partition, this.#positions[partition] + 1);
      }
    });
    const hasWorked = (await this.checkpoint.commit()) || hasNewHalts;
    if (hasWorked) this.#progress = this.#progressOfHalted();
    return hasWorked;
  }

  takeProgress(): Map<string, Progress> {
    const progress = this.#progress;
    this.#progress = new Map();
    return progress;
  }

  takeTraffic(): Map<string, Traffic> {
    return new Map();
  }

  release(): Promise<void> {
    return this.checkpoint.release();
  }

  /** So that the optimizer can tell when all their results are merged. */
  #progressOfHalted(): Map<string, Progress> {
    return new Map(
      Object.entries(this.#halts ?? {}).map(([id, token]) => {
        const { emitted = 0, isClosed } = this.#merged.get(id) ?? {};
        return [id, { ...sumProgress([]), emitted, isEnded: isClosed, halt: { token, positions: [] } }];
      }),
    );
  }

  #forgetRemoved(members: ReadonlyMap<number, SubscriptionMember>, horizon: number): void {
    for (const [id, { serial }] of this.#merged) {
      if (members.has(serial) || serial > horizon) continue;
      this.#merged.delete(id);
      this.checkpoint.set(`merged/${id}`, undefined);
    }
  }

  /** Waits until any partition has something. */
  #readAll(members: readonly SubscriptionMember[], waitUntil: AbortSignal | undefined): Promise<Reading[]> {
    const read = async (partition: number, signal: AbortSignal): Promise<Reading> => {
      try {
        return await this.log.read({ topic: this.exchange, partition }, this.#positions[partition], signal);
      } catch (error) {
        if (!(error instanceof Expired)) throw error;
        for (const member of members) this.#close(member, 'results passed their retention before they were merged');
        this.#moveTo(partition, error.start);
        return { records: [] };
      }
    };
    return readAny(
      this.#positions.map((_, partition) => (signal) => read(partition, signal)),
      waitUntil,
    );
  }

  #moveTo(partition: number, position: number): void {
    this.#positions[partition] = position;
    this.checkpoint.set('positions', this.#positions);
  }

  #stateOf({ id, serial }: SubscriptionMember): Merged {
    const merged = this.#merged.get(id) ?? { serial, emitted: 0, closings: [], isClosed: false };
    this.#merged.set(id, merged);
    return merged;
  }

  #forward(member: SubscriptionMember, { count, bytes }: Parcel): void {
    const merged = this.#stateOf(member);
    if (merged.isClosed) return;
    if (count > 0) this.checkpoint.output(resultRecord(member, merged.emitted, count, bytes));
    else merged.closings.push(decodeClosing(bytes));
    merged.emitted += count;
    this.itemsRead += count;
    this.checkpoint.set(`merged/${member.id}`, merged);
    const { failure } = sumProgress(merged.closings);
    if (failure !== undefined || merged.closings.length === this.#positions.length) this.#close(member, failure);
  }

  #close(member: SubscriptionMember, failure: string | undefined): void {
    const merged = this.#stateOf(member);
    if (merged.isClosed) return;
    merged.isClosed = true;
    const last = { ...sumProgress(merged.closings), emitted: merged.emitted, isEnded: true, failure };
    this.checkpoint.output(resultRecord(member, merged.emitted, 0, encodeClosing(last)));
    this.checkpoint.set(`merged/${member.id}`, merged);
  }
}
