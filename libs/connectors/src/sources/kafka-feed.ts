import { addAbortListener } from 'node:events';
import type { KafkaSource } from '#control';
import { readMessages, type MessageSettings, type Part } from '#formats';
import { ForeignTopics, saslOf, type Message, type Partition, type Stretch } from '#log';
import type { Checkpoint } from '#pipeline';
import { suggest } from '#plan';
import { rest } from '../connector.js';
import { matcherOf } from '../glob.js';
import type { Fault, FeedContext, Haul } from './feed.js';
import { PRESETS } from './presets.js';

/** How often the brokers are asked for new topics and partitions. */
const SURVEY_MS = 10_000;
const PARTITIONS_MAX = 5000;
const ENTRY = 'offset';

function keyOf({ topic, partition }: Partition): string {
  return `${topic}/${partition}`;
}

function positionOf({ topic, partition }: Partition, first: number, last = first): string {
  return `topic ${topic}, partition ${partition}, ${first === last ? `offset ${first}` : `offsets ${first} to ${last}`}`;
}

interface ReadStretch {
  readonly place: Omit<Stretch, 'messages' | 'losses'>;
  readonly parts: Part[];
  readonly faults: Fault[];
}

async function readStretch(stretch: Stretch, { preset }: KafkaSource, reading: MessageSettings): Promise<ReadStretch> {
  const { messages, losses, ...place } = stretch;
  const [reasons, objection] = [new Map<Message, string>(), preset && PRESETS[preset].objection];
  if (objection) {
    for (const message of messages) {
      const reason = objection(message);
      if (reason !== undefined) reasons.set(message, reason);
    }
  }
  const taken = reasons.size === 0 ? messages : messages.filter((message) => !reasons.has(message));
  const { parts, faults } = await readMessages(taken, reading);
  for (const [index, reason] of faults) reasons.set(taken[index], reason);
  return {
    place,
    parts,
    faults: [
      ...losses.map(({ first, last, ...loss }) => ({ ...loss, position: positionOf(stretch, first, last) })),
      ...[...reasons]
        .sort(([a], [b]) => a.offset - b.offset)
        .map(([{ offset, value }, reason]) => ({
          position: positionOf(stretch, offset),
          reason,
          bytes: value ?? undefined,
        })),
    ],
  };
}

/** Where a source is in each partition of the topics that it follows. */
class Offsets {
  partitions: Partition[] = [];
  cautions: string[] = [];
  readonly #offsets: Map<string, number>;
  readonly #lags = new Map<string, number>();
  /** The patterns that it has started on. What turns up for one of them later is read from its start. */
  #started: readonly string[];

  constructor(
    private readonly source: KafkaSource,
    private readonly checkpoint: Checkpoint,
  ) {
    this.#offsets = checkpoint.takeAll(ENTRY);
    this.#started = checkpoint.take('topics') ?? [];
  }

  get lag(): number {
    return this.partitions.reduce((sum, partition) => sum + (this.#lags.get(keyOf(partition)) ?? 0), 0);
  }

  of(partition: Partition): number {
    return this.#offsets.get(keyOf(partition)) as number;
  }

  move(partition: Partition, offset: number, lag = 0): void {
    const key = keyOf(partition);
    if (offset !== this.#offsets.get(key)) this.checkpoint.set(`${ENTRY}/${key}`, offset);
    this.#offsets.set(key, offset);
    this.#lags.set(key, lag);
  }

  async survey(topics: ForeignTopics): Promise<void> {
    const { topics: patterns, from } = this.source;
    // Kafka's own topics are read only by name.
    const all = (await topics.partitions()).filter(({ topic }) => !topic.startsWith('__') || patterns.includes(topic));
    const [matchers, started] = [patterns.map(matcherOf), this.#started.map(matcherOf)];
    const names = [...new Set(all.map(({ topic }) => topic))];
    const chosen = new Set(names.filter((name) => matchers.some((fits) => fits(name))));
    this.partitions = all.filter(({ topic }) => chosen.has(topic));
    if (this.partitions.length > PARTITIONS_MAX) throw new Error(`its topics have over ${PARTITIONS_MAX} partitions`);
    this.cautions = patterns.flatMap((pattern, index) =>
      names.some(matchers[index]) ? [] : `this login sees no topic "${pattern}" yet.${suggest(pattern, names)}`,
    );
    for (const partition of this.partitions.filter((own) => !this.#offsets.has(keyOf(own)))) {
      const isWhole = from === 'start' || started.some((fits) => fits(partition.topic));
      this.move(partition, await topics.offsetOf(partition, isWhole ? 'start' : 'end'));
    }
    if (this.#started !== patterns) this.checkpoint.set('topics', (this.#started = patterns));
  }
}

export async function* feedFromKafka(
  source: KafkaSource,
  { checkpoint, reading, reach, stop }: FeedContext,
): AsyncGenerator<Haul> {
  const { brokers, tls, ca, login } = source;
  const sasl = login && saslOf(login, reach.fetch);
  const topics = new ForeignTopics({ brokers, ssl: tls && { ca }, sasl, locate: reach.locate });
  const listener = addAbortListener(stop, () => topics.close());
  const offsets = new Offsets(source, checkpoint);
  /** It moves no offset, so it can run beside a commit. */
  const readOn = async (): Promise<ReadStretch[]> => {
    const read: ReadStretch[] = [];
    for (const stretch of await topics.read(offsets.partitions.map((own) => ({ ...own, offset: offsets.of(own) })))) {
      // After a change of leader, two brokers may answer for one partition.
      if (stretch.offset === offsets.of(stretch)) read.push(await readStretch(stretch, source, reading));
    }
    return read;
  };
  try {
    for (;;) {
      await offsets.survey(topics);
      const { partitions, cautions } = offsets;
      // Unless there is something to store, only a fetch shows that the source is healthy.
      if (partitions.length === 0 || checkpoint.pendingBytes > 0) yield { cautions };
      if (partitions.length === 0) await rest(SURVEY_MS, stop);
      const deadline = Date.now() + SURVEY_MS;
      for (let ahead = partitions.length > 0 ? readOn() : undefined; ahead;) {
        const read: ReadStretch[] = await ahead;
        for (const { place } of read) offsets.move(place, place.next, place.lag);
        ahead = Date.now() < deadline ? readOn() : undefined;
        // If the commit fails, nobody comes back for it.
        ahead?.catch(() => undefined);
        const [parts, faults] = [read.flatMap((own) => own.parts), read.flatMap((own) => own.faults)];
        yield { parts, faults, lag: offsets.lag, cautions };
      }
    }
  } finally {
    listener[Symbol.dispose]();
    topics.close();
  }
}
