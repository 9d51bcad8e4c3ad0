import { BoundedCache, Expired, LogMisconfigured, LogUnavailable, TopicMissing, type TopicPartition } from '#common';
import { Cluster, errorType, keyOf, PartitionReader, TopicAdmin, OffsetWatcher, type KafkaSettings } from '#kafka';
import {
  isOfResults,
  Log,
  STREAM_PREFIX,
  type Append,
  type Claim,
  type Extent,
  type HostClaim,
  type LogReadResult,
  type TopicSpec,
} from '../log.js';
import { Appender } from './streams/appender.js';
import { CheckpointReader } from './claims/checkpoint-topic.js';
import { KafkaClaim } from './claims/kafka-claim.js';
import { Ledger } from './streams/ledger.js';
import { RecordReader, type ScannedRecords } from './records/record-reader.js';
import { INDEX_TOPIC } from './results/result-format.js';
import { ResultTopics } from './results/result-topics.js';
import { COMPACTED, CONTROL, plainConfig, retentionConfig } from './topic-configs.js';
import { AppendSequencer } from './streams/append-sequencer.js';

const READERS_MAX = 20_000;
const NO_BYTES = Buffer.alloc(0);

interface OpenStream {
  readonly ledger: Ledger;
  readonly sequencer: AppendSequencer;
  readonly appender: Appender;
}

/** The log of a cluster, in Apache Kafka. */
export class KafkaLog extends Log {
  readonly results: ResultTopics;
  readonly #cluster: Cluster;
  readonly #admin: TopicAdmin;
  readonly #watcher: OffsetWatcher;
  readonly #readers = new BoundedCache<RecordReader>(READERS_MAX);
  readonly #streams = new Map<string, OpenStream>();

  constructor(private readonly settings: KafkaSettings) {
    super();
    this.#cluster = new Cluster(settings);
    this.#admin = new TopicAdmin(this.#cluster);
    this.#watcher = new OffsetWatcher(this.#cluster);
    this.results = new ResultTopics(this.#cluster, this.#admin, this.nameOf);
  }

  /** Gives a topic's name in Kafka. */
  readonly nameOf = (topic: string): string => `${this.settings.cluster}.${topic}`;

  /** Tries the settings on the brokers, and creates the control topics. Throws LogMisconfigured if Kafka refuses. */
  async prepare(controlTopics: readonly string[]): Promise<void> {
    try {
      await this.#admin.checkSettings();
      for (const topic of controlTopics) await this.#admin.ensure(this.nameOf(topic), 1, CONTROL);
    } catch (error) {
      if (error instanceof LogUnavailable || error instanceof TopicMissing) throw error;
      const type = errorType(error);
      if (type !== 'INVALID_REPLICATION_FACTOR') throw new LogMisconfigured(type ?? (error as Error).message);
      throw new LogMisconfigured('the replication factor is larger than the number of brokers');
    }
  }

  async ensureTopic(topic: string, spec: TopicSpec): Promise<void> {
    if (spec.kind === 'checkpoint') return this.#admin.ensure(this.nameOf(topic), 1, COMPACTED);
    if (spec.kind === 'plain') return this.#admin.ensure(this.nameOf(topic), 1, plainConfig(spec.retention));
    if (isOfResults(topic)) return this.results.define(topic, spec.retention);
    if (topic.startsWith(STREAM_PREFIX)) await this.#admin.ensure(this.#ledgerName(topic), 1, COMPACTED);
    await this.#admin.ensure(this.nameOf(topic), spec.partitions, retentionConfig(spec.retention));
  }

  async deleteTopic(topic: string): Promise<void> {
    if (isOfResults(topic)) return this.results.define(topic, undefined);
    await this.#admin.delete(this.nameOf(topic));
    if (topic.startsWith(STREAM_PREFIX)) await this.#admin.delete(this.#ledgerName(topic));
    this.#forget(topic);
  }

  /** Lists the logical topics of results and the cluster's Kafka topics, without the cluster's prefix. */
  async listTopics(): Promise<string[]> {
    const topics = await this.#admin.list();
    return topics.includes(INDEX_TOPIC) ? [...topics, ...(await this.results.list())] : topics;
  }

  append(topic: string, append: Append): Promise<number> {
    return this.#withStream(topic, ({ appender }) => appender.append(append));
  }

  async end(topic: string): Promise<void> {
    const partitions = await this.#cluster.partitionsOf(this.nameOf(topic));
    await this.#withStream(topic, ({ appender }) => appender.append({ records: [] }, partitions));
  }

  async extent(target: TopicPartition): Promise<Extent> {
    if (isOfResults(target.topic)) return this.results.extent(target.topic);
    if (!target.topic.startsWith(STREAM_PREFIX)) return this.#reader(target).extent();
    const { end, closing } = await this.#tail(target);
    return { start: Math.min(end, (await this.#reader(target).retainedFrom()) ?? end), end, closing };
  }

  async read(target: TopicPartition, position: number, waitUntil?: AbortSignal): Promise<LogReadResult> {
    if (isOfResults(target.topic)) return this.results.read(target.topic, position, waitUntil);
    for (;;) {
      const scanned = await this.#reader(target).read(position);
      const { records, closing = await this.#checkEmptied(target, position, scanned) } = scanned;
      if (records.length > 0 || closing || !waitUntil) return { records, closing };
      await this.#watcher.waitPast({ ...target, topic: this.nameOf(target.topic) }, scanned.next, waitUntil);
      if (waitUntil.aborted) return { records };
    }
  }

  claim(checkpoint: string, generation: number): Promise<HostClaim> {
    const sequencerOf = (topic: string): AppendSequencer => this.#stream(topic).sequencer;
    const context = { cluster: this.#cluster, nameOf: this.nameOf, sequencerOf, results: this.results };
    return KafkaClaim.open(context, checkpoint, generation);
  }

  async readCheckpoint(checkpoint: string): Promise<Claim['saved']> {
    const reader = new CheckpointReader(this.#cluster, this.nameOf(checkpoint));
    await reader.catchUp();
    return reader.entries;
  }

  plainName(topic: string): string {
    return this.nameOf(topic);
  }

  async ping(): Promise<void> {
    await this.#cluster
      .anyBroker((broker) => broker.apiVersions())
      .catch(({ message }: Error) => {
        throw new LogUnavailable(message);
      });
  }

  close(): Promise<void> {
    for (const topic of this.#streams.keys()) this.#forget(topic);
    for (const part of [this.results, this.#watcher, this.#admin, this.#cluster.shared]) part.close();
    return Promise.resolve();
  }

  /**
   * Explains an empty read. If retention has removed all of a stream's records, only its ledger still knows their
   * number and whether the stream ended. Throws Expired, or returns the closing if there is one.
   */
  async #checkEmptied(
    target: TopicPartition,
    position: number,
    { records, logStart, next }: ScannedRecords,
  ): Promise<Buffer | undefined> {
    if (records.length > 0 || logStart === 0 || !target.topic.startsWith(STREAM_PREFIX)) return undefined;
    const { end, offset, closing } = await this.#tail(target);
    if (offset > next) return undefined;
    if (position < end) throw new Expired(end);
    return closing;
  }

  #tail({ topic, partition }: TopicPartition): Promise<{ end: number; offset: number; closing?: Buffer }> {
    return this.#withStream(topic, async ({ ledger }) => {
      await ledger.catchUp();
      const { partitions, isEnded } = ledger.tail;
      return { end: 0, offset: 0, ...partitions[partition], closing: isEnded ? NO_BYTES : undefined };
    });
  }

  #ledgerName(topic: string): string {
    return this.nameOf(`ledger.${topic}`);
  }

  #reader({ topic, partition }: TopicPartition): RecordReader {
    const target = { topic: this.nameOf(topic), partition };
    return this.#readers.get(keyOf(target), () => new RecordReader(new PartitionReader(this.#cluster, target)));
  }

  #stream(topic: string): OpenStream {
    const known = this.#streams.get(topic);
    if (known) return known;
    const ledger = new Ledger(new PartitionReader(this.#cluster, { topic: this.#ledgerName(topic), partition: 0 }));
    const sequencer = new AppendSequencer(this.#cluster, this.nameOf(topic), ledger);
    const stream = { ledger, sequencer, appender: new Appender(this.#cluster, sequencer) };
    this.#streams.set(topic, stream);
    return stream;
  }

  async #withStream<Result>(topic: string, use: (stream: OpenStream) => Promise<Result>): Promise<Result> {
    try {
      return await use(this.#stream(topic));
    } catch (error) {
      if (error instanceof TopicMissing) this.#forget(topic);
      throw error;
    }
  }

  #forget(topic: string): void {
    this.#streams.get(topic)?.appender.close();
    this.#streams.delete(topic);
  }
}
