import { isDeepStrictEqual } from 'node:util';
import type { TopicPartition } from '#common';
import type { KafkaSettings } from '../connections/client-config.js';
import { Cluster, errorType, isRetriable } from '../connections/cluster.js';
import { groupBy, keyOf } from '../partitions.js';
import { fetchPartitions, type FetchedPartition } from '../protocol/fetch.js';
import { listPartitions, type ListedPartition } from '../protocol/list-partitions.js';
import { validatePosition, type FetchPosition, type PartitionUpdate } from './fetch-position.js';
import { askLogStates, type AssignedPartition } from './log-states.js';
import { UpdateDecoder } from './update-decoder.js';

const FETCH = { maxBytes: 8 * 2 ** 20, waitMs: 2000 };
/** The time between refreshes of the metadata. It is short after a partition has failed, and grows as time passes. */
const REFRESH_MS = { least: 250, most: 10_000 };

type PositionOf = (partition: TopicPartition) => FetchPosition;

interface LeaderAnswer {
  readonly leader: string;
  readonly asked: readonly AssignedPartition[];
  readonly fetched: FetchedPartition[] | Error;
}

function byLeader(partitions: Iterable<ListedPartition>, positionOf: PositionOf): Map<string, AssignedPartition[]> {
  const led = [...partitions].flatMap((own) => (own.leader === undefined ? [] : { ...own, position: positionOf(own) }));
  return groupBy(led, ({ leader }) => leader as string);
}

/**
 * Reads someone else's topics by offset. It joins no consumer group, so it needs only the right to read. A partition
 * with a retriable error waits while the others are read. After any method has thrown, the caller must close it.
 */
export class ForeignTopics {
  readonly #cluster: Cluster;
  readonly #decoder = new UpdateDecoder();
  /** The partitions whose positions have been validated, with their metadata at that time. Only these are fetched. */
  #validated = new Map<string, ListedPartition>();
  /** For each partition that is waiting, a message that says why. */
  readonly #troubles = new Map<string, string>();
  /** For each leader, the fetch that is under way or whose answer has not been returned yet. */
  readonly #fetches = new Map<string, Promise<LeaderAnswer>>();
  #rotation = 0;
  #refreshedMs = 0;
  #newestTroubleMs = 0;

  /** `inDoubt` is passed on to `validatePosition`. */
  constructor(
    settings: Omit<KafkaSettings, 'cluster'>,
    private readonly inDoubt: 'start' | 'end',
  ) {
    this.#cluster = new Cluster({ ...settings, cluster: 'starglobe' });
  }

  /** One message for each partition that can't be read at present, with its name and the reason. */
  get troubles(): string[] {
    return [...this.#troubles.values()];
  }

  /** The time at which `partitions` and `follow` should be called again. */
  get nextRefreshMs(): number {
    const { least, most } = REFRESH_MS;
    const troubledMs = this.#troubles.size > 0 ? this.#refreshedMs - this.#newestTroubleMs : most;
    return this.#refreshedMs + Math.min(most, Math.max(least, troubledMs));
  }

  /** Lists the partitions of all topics that the login may see. */
  async partitions(): Promise<ListedPartition[]> {
    const partitions = await this.#cluster.request([], listPartitions);
    this.#cluster.addBrokers(new Set(partitions.flatMap(({ leader }) => leader ?? [])));
    return partitions;
  }

  /** Sets the partitions to read. It validates the positions of those that are new, have failed, or changed leader. */
  async follow(partitions: readonly ListedPartition[], positionOf: PositionOf): Promise<PartitionUpdate[]> {
    const keys = new Set(partitions.map(keyOf));
    for (const key of this.#troubles.keys()) if (!keys.has(key)) this.#troubles.delete(key);
    const unchanged = partitions.filter((own) => isDeepStrictEqual(own, this.#validated.get(keyOf(own))));
    this.#validated = new Map(unchanged.map((own) => [keyOf(own), own]));
    const doubtful = partitions.filter((own) => !this.#validated.has(keyOf(own)));
    for (const own of doubtful) if (own.leader === undefined) this.#suspend(own, 'it has no leader');
    const groups = [...byLeader(doubtful, positionOf)];
    const updates = await Promise.all(groups.map(([leader, targets]) => this.#validate(leader, targets)));
    this.#refreshedMs = Date.now();
    if (partitions.length > 0) this.#requireReadable();
    return updates.flat();
  }

  /** Fetches from all leaders, and returns the committed messages of the first to answer. A fetch waits up to 2 s. */
  async read(positionOf: PositionOf): Promise<PartitionUpdate[]> {
    const updates: PartitionUpdate[] = [];
    while (updates.length === 0) {
      this.#requireReadable();
      for (const [leader, targets] of byLeader(this.#validated.values(), positionOf))
        if (!this.#fetches.has(leader)) this.#startFetch(leader, targets);
      const { leader, asked, fetched } = await Promise.race(this.#fetches.values());
      this.#fetches.delete(leader);
      const answers = new Map(fetched instanceof Error ? [] : fetched.map((answer) => [keyOf(answer), answer]));
      this.#decoder.startAnswer();
      for (const target of asked.filter((own) => this.#isCurrent(own, positionOf))) {
        const answer = answers.get(keyOf(target));
        if (answer && !answer.error) {
          this.#troubles.delete(keyOf(target));
          updates.push(await this.#decoder.decode(target, answer));
        } else if (fetched instanceof Error) this.#fail(target, fetched);
        else this.#fail(target, answer?.error ?? new Error('its leader has left it out of an answer'));
      }
    }
    return updates;
  }

  close(): void {
    this.#cluster.shared.close();
  }

  async #validate(leader: string, targets: readonly AssignedPartition[]): Promise<PartitionUpdate[]> {
    const states = await this.#cluster.shared
      .request(leader, (broker) => askLogStates(broker, targets))
      .catch((error: Error) => targets.map(() => error));
    return targets.flatMap(({ position, ...listed }, index) => {
      const log = states[index];
      if (log instanceof Error) {
        this.#fail(listed, log);
        return [];
      }
      this.#validated.set(keyOf(listed), listed);
      const { next, loss } = validatePosition(position, listed, log, this.inDoubt);
      const lag = Math.max(0, log.stableEnd - next.offset);
      return { ...listed, from: position, next, lag, messages: [], losses: loss ? [loss] : [] };
    });
  }

  /** Starts a fetch. A broker fills its answer from the first partitions, so their order is rotated each time. */
  #startFetch(leader: string, asked: AssignedPartition[]): void {
    asked.push(...asked.splice(0, this.#rotation++ % asked.length));
    const targets = asked.map((own) => ({ ...own, offset: own.position.offset }));
    const answer = this.#cluster.shared
      .request(leader, (broker) => fetchPartitions(broker, targets, FETCH))
      .catch((error: Error) => error)
      .then((fetched) => ({ leader, asked, fetched }));
    this.#fetches.set(leader, answer);
  }

  /** Whether a fetch is still of use. A refresh may have changed its partition's leader or position meanwhile. */
  #isCurrent({ position, ...listed }: AssignedPartition, positionOf: PositionOf): boolean {
    return position === positionOf(listed) && isDeepStrictEqual(listed, this.#validated.get(keyOf(listed)));
  }

  /** Suspends the partition if a retry or a new validation of its position can mend the error, and otherwise throws. */
  #fail(partition: TopicPartition, error: Error): void {
    if (isRetriable(error) || errorType(error) === 'OFFSET_OUT_OF_RANGE') this.#suspend(partition, error.message);
    else throw errorType(error) === undefined ? error : new Error(`${partition.topic}: ${error.message}`);
  }

  #suspend(partition: TopicPartition, reason: string): void {
    const key = keyOf(partition);
    if (!this.#troubles.has(key)) this.#newestTroubleMs = Date.now();
    this.#troubles.set(
      key,
      `partition ${partition.partition} of ${partition.topic} can't be read at present: ${reason}`,
    );
    this.#validated.delete(key);
  }

  #requireReadable(): void {
    if (this.#validated.size === 0) throw new Error(this.troubles[0]);
  }
}
