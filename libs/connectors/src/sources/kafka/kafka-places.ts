import { isDeepStrictEqual } from 'node:util';
import { suggest, type TopicPartition } from '#common';
import type { KafkaSource } from '#control';
import { UNRESOLVED_OFFSET, type ListedPartition, type FetchPosition, type PartitionUpdate } from '#kafka';
import type { Checkpoint } from '#runtime';
import { matcherOf } from '../../shared/glob.js';

const PARTITIONS_MAX = 5000;
const PLACE_ENTRY = 'offset';
const PATTERNS_ENTRY = 'topics';

function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

/** Compares places property by property, since one may be absent in one copy and undefined in the other. */
function isSamePlace(a: FetchPosition, b: FetchPosition): boolean {
  return (
    a.offset === b.offset && a.topicId === b.topicId && a.epoch === b.epoch && isDeepStrictEqual(a.witness, b.witness)
  );
}

/** Which partitions a Kafka source follows, and where it is in each. */
export class KafkaPlaces {
  partitions: ListedPartition[] = [];
  /** A warning for each pattern that fits no topic. */
  cautions: string[] = [];
  readonly #places = new Map<string, FetchPosition>();
  readonly #lags = new Map<string, number>();
  /** The patterns that the source has started on. A topic that appears for one later is read from its start. */
  #started: readonly string[];

  constructor(
    private readonly source: KafkaSource,
    private readonly checkpoint: Checkpoint,
  ) {
    // A checkpoint of version 1 has bare offsets.
    for (const [key, saved] of checkpoint.takeAll<FetchPosition | number>(PLACE_ENTRY))
      this.#places.set(key, typeof saved === 'number' ? { offset: saved } : saved);
    this.#started = checkpoint.take(PATTERNS_ENTRY) ?? [];
  }

  get lag(): number {
    return this.partitions.reduce((sum, partition) => sum + (this.#lags.get(keyOf(partition)) ?? 0), 0);
  }

  readonly placeOf = (partition: TopicPartition): FetchPosition => this.#places.get(keyOf(partition)) as FetchPosition;

  advance(stretch: Omit<PartitionUpdate, 'messages' | 'losses'>): void {
    if (!isSamePlace(stretch.from, stretch.next)) this.#save(stretch, stretch.next);
    this.#lags.set(keyOf(stretch), stretch.lag);
  }

  /** Chooses the partitions that fit the source's patterns, from all that the brokers list. */
  choose(listed: readonly ListedPartition[]): void {
    const { topics: patterns, from } = this.source;
    // Kafka's own topics are read only by name.
    const all = listed.filter(({ topic }) => !topic.startsWith('__') || patterns.includes(topic));
    const matchers = patterns.map(matcherOf);
    const names = [...new Set(all.map(({ topic }) => topic))];
    const chosen = new Set(names.filter((name) => matchers.some((fits) => fits(name))));
    this.partitions = all.filter(({ topic }) => chosen.has(topic));
    if (this.partitions.length > PARTITIONS_MAX) throw new Error(`its topics have over ${PARTITIONS_MAX} partitions`);
    this.cautions = patterns.flatMap((pattern, index) =>
      names.some(matchers[index]) ? [] : `this login sees no topic "${pattern}" yet.${suggest(pattern, names)}`,
    );
    const started = this.#started.map(matcherOf);
    for (const partition of this.partitions.filter((own) => !this.#places.has(keyOf(own)))) {
      const isWhole = from === 'start' || started.some((fits) => fits(partition.topic));
      this.#save(partition, {
        offset: isWhole ? UNRESOLVED_OFFSET.start : UNRESOLVED_OFFSET.end,
        topicId: partition.topicId,
      });
    }
    if (isDeepStrictEqual(this.#started, patterns)) return;
    this.#started = patterns;
    this.checkpoint.set(PATTERNS_ENTRY, patterns);
  }

  #save(partition: TopicPartition, place: FetchPosition): void {
    this.#places.set(keyOf(partition), place);
    this.checkpoint.set(`${PLACE_ENTRY}/${keyOf(partition)}`, place);
  }
}
