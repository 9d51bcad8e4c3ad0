import { isDeepStrictEqual } from 'node:util';
import type { TopicPartition } from '#common';
import type { KafkaSettings } from '../connections/client-config.js';
import { Cluster, errorType, isPassing } from '../connections/cluster.js';
import { keyOf } from '../producer.js';
import { fetchPartitions, type Fetched } from '../protocol/fetch.js';
import { listPartitions, type ListedPartition } from '../protocol/list-partitions.js';
import { verifyPlace, type Place, type Stretch } from './foreign-place.js';
import { askLogStates, type PlacedPartition } from './log-states.js';
import { StretchDecoder } from './stretch-decoder.js';

const FETCH = { maxBytes: 8 * 2 ** 20, waitMs: 2000 };
/** How often the brokers are asked for new topics and leaders: soon after a partition has failed, and less often as time passes. */
const SURVEY_MS = { least: 250, most: 10_000 };

type PlaceOf = (partition: TopicPartition) => Place;

interface Answer {
  readonly leader: string;
  readonly asked: readonly PlacedPartition[];
  readonly fetched: Fetched[] | Error;
}

function byLeader(partitions: Iterable<ListedPartition>, placeOf: PlaceOf): Map<string, PlacedPartition[]> {
  const groups = new Map<string, PlacedPartition[]>();
  for (const partition of partitions) {
    if (partition.leader === undefined) continue;
    const group = groups.get(partition.leader) ?? [];
    group.push({ ...partition, place: placeOf(partition) });
    groups.set(partition.leader, group);
  }
  return groups;
}

/**
 * Follows someone else's topics by offset. It joins no group, so it needs no rights but to read. A partition with a
 * passing fault waits while the others are read. After a failure, close it.
 */
export class ForeignTopics {
  readonly #cluster: Cluster;
  readonly #decoder = new StretchDecoder();
  /** The partitions whose places have been verified, as they were listed then. Only these are fetched. */
  #verified = new Map<string, ListedPartition>();
  /** By partition, why it waits. */
  readonly #troubles = new Map<string, string>();
  /** By leader, the fetch that is on its way or not yet handed on. */
  readonly #fetches = new Map<string, Promise<Answer>>();
  #turn = 0;
  #surveyedMs = 0;
  #newestTroubleMs = 0;

  /** `inDoubt` is for `verifyPlace`. */
  constructor(
    settings: Omit<KafkaSettings, 'cluster'>,
    private readonly inDoubt: 'start' | 'end',
  ) {
    this.#cluster = new Cluster({ ...settings, cluster: 'starglobe' });
  }

  /** For each partition that can't be read at present, its name and why. */
  get troubles(): string[] {
    return [...this.#troubles.values()];
  }

  /** When `partitions` and `follow` should be called again. */
  get nextSurveyMs(): number {
    const { least, most } = SURVEY_MS;
    const troubledMs = this.#troubles.size > 0 ? this.#surveyedMs - this.#newestTroubleMs : most;
    return this.#surveyedMs + Math.min(most, Math.max(least, troubledMs));
  }

  /** Those of all topics that the login may see. */
  async partitions(): Promise<ListedPartition[]> {
    const cluster = this.#cluster;
    const partitions = await cluster.retrying([], () => cluster.anyBroker(listPartitions));
    cluster.addBrokers(new Set(partitions.flatMap(({ leader }) => leader ?? [])));
    return partitions;
  }

  /** Chooses what to read, and verifies the places in partitions that are new, have failed, or have another leader. */
  async follow(partitions: readonly ListedPartition[], placeOf: PlaceOf): Promise<Stretch[]> {
    const keys = new Set(partitions.map(keyOf));
    for (const key of this.#troubles.keys()) if (!keys.has(key)) this.#troubles.delete(key);
    const unchanged = partitions.filter((own) => isDeepStrictEqual(own, this.#verified.get(keyOf(own))));
    this.#verified = new Map(unchanged.map((own) => [keyOf(own), own]));
    const doubtful = partitions.filter((own) => !this.#verified.has(keyOf(own)));
    for (const own of doubtful) if (own.leader === undefined) this.#setAside(own, 'it has no leader');
    const groups = [...byLeader(doubtful, placeOf)];
    const stretches = await Promise.all(groups.map(([leader, targets]) => this.#verify(leader, targets)));
    this.#surveyedMs = Date.now();
    if (partitions.length > 0) this.#requireReadable();
    return stretches.flat();
  }

  /** The committed messages of the leader that answers first. It waits a moment for some. */
  async read(placeOf: PlaceOf): Promise<Stretch[]> {
    const stretches: Stretch[] = [];
    while (stretches.length === 0) {
      this.#requireReadable();
      for (const [leader, targets] of byLeader(this.#verified.values(), placeOf))
        if (!this.#fetches.has(leader)) this.#startFetch(leader, targets);
      const { leader, asked, fetched } = await Promise.race(this.#fetches.values());
      this.#fetches.delete(leader);
      const answers = new Map(fetched instanceof Error ? [] : fetched.map((answer) => [keyOf(answer), answer]));
      this.#decoder.startAnswer();
      for (const target of asked.filter((own) => this.#isCurrent(own, placeOf))) {
        const answer = answers.get(keyOf(target));
        if (answer && !answer.error) {
          this.#troubles.delete(keyOf(target));
          stretches.push(await this.#decoder.decode(target, answer));
        } else if (fetched instanceof Error) this.#fail(target, fetched);
        else this.#fail(target, answer?.error ?? new Error('its leader has left it out of an answer'));
      }
    }
    return stretches;
  }

  close(): void {
    this.#cluster.shared.close();
  }

  async #verify(leader: string, targets: readonly PlacedPartition[]): Promise<Stretch[]> {
    const states = await this.#cluster.shared
      .request(leader, (broker) => askLogStates(broker, targets))
      .catch((error: Error) => targets.map(() => error));
    return targets.flatMap(({ place, ...listed }, index) => {
      const log = states[index];
      if (log instanceof Error) {
        this.#fail(listed, log);
        return [];
      }
      this.#verified.set(keyOf(listed), listed);
      const { next, loss } = verifyPlace(place, listed, log, this.inDoubt);
      const lag = Math.max(0, log.stableEnd - next.offset);
      return { ...listed, from: place, next, lag, messages: [], losses: loss ? [loss] : [] };
    });
  }

  /** A broker fills its answer from the first partitions, so they take turns at being first. */
  #startFetch(leader: string, asked: PlacedPartition[]): void {
    asked.push(...asked.splice(0, this.#turn++ % asked.length));
    const targets = asked.map((own) => ({ ...own, offset: own.place.offset }));
    const answer = this.#cluster.shared
      .request(leader, (broker) => fetchPartitions(broker, targets, FETCH))
      .catch((error: Error) => error)
      .then((fetched) => ({ leader, asked, fetched }));
    this.#fetches.set(leader, answer);
  }

  /** A fetch can outlast a survey that has changed its partition's leader or place. */
  #isCurrent({ place, ...listed }: PlacedPartition, placeOf: PlaceOf): boolean {
    return place === placeOf(listed) && isDeepStrictEqual(listed, this.#verified.get(keyOf(listed)));
  }

  /** An offset that is out of range is mended when its place is verified again. */
  #fail(partition: TopicPartition, error: Error): void {
    if (isPassing(error) || errorType(error) === 'OFFSET_OUT_OF_RANGE') this.#setAside(partition, error.message);
    else throw errorType(error) === undefined ? error : new Error(`${partition.topic}: ${error.message}`);
  }

  #setAside(partition: TopicPartition, reason: string): void {
    const key = keyOf(partition);
    if (!this.#troubles.has(key)) this.#newestTroubleMs = Date.now();
    this.#troubles.set(
      key,
      `partition ${partition.partition} of ${partition.topic} can't be read at present: ${reason}`,
    );
    this.#verified.delete(key);
  }

  #requireReadable(): void {
    if (this.#verified.size === 0) throw new Error(this.troubles[0]);
  }
}
