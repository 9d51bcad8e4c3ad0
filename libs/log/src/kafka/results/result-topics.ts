import { randomUUID } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { Expired, TopicMissing, type Retention, type TopicPartition } from '#common';
import { Producer, type Cluster, type TopicAdmin } from '#kafka';
import type { Extent, LogRecord, LogReadResult } from '../../log.js';
import { RESULT_INDEX, RESULT_RECORDS } from '../topic-configs.js';
import {
  INDEX_TOPIC,
  namesOfKind,
  newDefinition,
  PAGE_ENTRIES,
  RECORDS_PARTITIONS,
  RECORDS_TOPIC,
  RESULTS_VERSION,
  type LogicalTopic,
  type IndexKey,
} from './result-format.js';
import { ResultIndex, type IndexChanges } from './result-index.js';
import { ResultStore } from './result-store.js';
import { ResultTree, type TreeNode } from './result-tree.js';
import { writeResults, type ResultAddition } from './result-writer.js';

const READ_BYTES = 4 * 2 ** 20;
/** The most records in one read, since each may need a fetch of its own. */
const READ_RECORDS = 512;
/** The most that a writer's copy of the index may lag. What it adds to a deleted topic meanwhile is trimmed too. */
const WRITER_INDEX_AGE_MS_MAX = 1000;

function isWithinOneRead(node: TreeNode, first: TreeNode): boolean {
  // It is not known yet where in a page the read starts, so the count starts after that page.
  const from = first.level === 0 ? first.start : first.end;
  const recordsFrom = first.recordsBefore + (first.level === 0 ? 0 : PAGE_ENTRIES ** first.level);
  return node.start.bytes - from.bytes < READ_BYTES && node.recordsBefore - recordsFrom < READ_RECORDS;
}

/** The logical topics of results at one site. */
export class ResultTopics {
  readonly index: ResultIndex;
  readonly store: ResultStore;
  readonly #defining = new Mutex();
  /** The definitions that wait for the next transaction. A retention of `undefined` deletes the topic. */
  #queued: { readonly retentions: Map<string, Retention | undefined>; readonly done: Promise<void> } | undefined;
  readonly #definerId: string;
  #definer: Producer | undefined;
  #preparation: Promise<unknown> | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly admin: TopicAdmin,
    readonly nameOf: (topic: string) => string,
  ) {
    this.index = new ResultIndex(cluster, { topic: nameOf(INDEX_TOPIC), partition: 0 });
    this.store = new ResultStore(cluster, nameOf(RECORDS_TOPIC));
    this.#definerId = nameOf(`definitions.${randomUUID()}`);
  }

  /** Creates the two shared Kafka topics, if this process has not done so yet. */
  async prepare(): Promise<void> {
    this.#preparation ??= Promise.all([
      this.admin.ensure(this.store.topic, RECORDS_PARTITIONS, RESULT_RECORDS),
      this.admin.ensure(this.index.target.topic, 1, RESULT_INDEX),
    ]);
    await this.#preparation.catch((error: unknown) => {
      this.#preparation = undefined;
      throw error;
    });
  }

  /** Creates a topic, sets its retention, or without one deletes it. Calls during a transaction share the next. */
  define(topic: string, retention: Retention | undefined): Promise<void> {
    // A second change to one topic gets a later transaction, so that a deletion and a creation both take place.
    if (this.#queued?.retentions.has(topic)) this.#queued = undefined;
    if (!this.#queued) {
      const retentions = new Map<string, Retention | undefined>();
      const done = this.#defining.runExclusive(() => {
        if (this.#queued?.retentions === retentions) this.#queued = undefined;
        return this.#writeDefinitions(retentions);
      });
      this.#queued = { retentions, done };
    }
    this.#queued.retentions.set(topic, retention);
    return this.#queued.done;
  }

  async list(): Promise<string[]> {
    await this.index.catchUp();
    return namesOfKind('topic', this.index.keys());
  }

  async extent(topic: string): Promise<Extent> {
    await this.index.catchUp();
    return this.treeOf(topic).extent;
  }

  async read(topic: string, position: number, waitUntil?: AbortSignal): Promise<LogReadResult> {
    await this.index.catchUp();
    for (;;) {
      const tree = this.treeOf(topic);
      const { start, end, closing } = tree.extent;
      if (position < start) throw new Expired(start);
      if (position < end) {
        const records = await this.#readRecords(tree, position);
        const last = records.at(-1);
        if (last) return { records, closing: last.first + last.count === end ? closing : undefined };
        await this.index.catchUp();
        if (this.treeOf(topic).start.position <= position)
          throw new Error(`${this.store.topic} has lost the record at ${position} of ${topic}`);
      } else {
        if (closing || !waitUntil) return { records: [], closing };
        const hasFailed = await this.index.changeOf([`topic/${topic}`, `head/${tree.id}`], waitUntil);
        if (waitUntil.aborted) return { records: [] };
        if (hasFailed) await this.index.catchUp();
      }
    }
  }

  /**
   * Adds records to the producer's transaction, and returns the changes to the index that the caller must write too.
   * `upcoming` are further partitions that the transaction will write, which are enlisted in the same request.
   */
  async write(
    producer: Producer,
    additions: ReadonlyMap<string, ResultAddition>,
    upcoming: readonly TopicPartition[] = [],
  ): Promise<IndexChanges> {
    if (additions.size === 0) return new Map();
    const { index, store } = this;
    const topics = [...additions.keys()];
    if (index.ageMs > WRITER_INDEX_AGE_MS_MAX || topics.some((topic) => !index.get('topic', topic)))
      await index.catchUp();
    // A head may seem behind because the marker of its last writer's commit has not arrived yet, so wait for that.
    const behind = [...additions].flatMap(([topic, { position }]): IndexKey[] => {
      const { id, head } = this.treeOf(topic);
      return head.end.position === position ? [] : [`head/${id}`];
    });
    if (behind.length > 0) await index.settle(behind);
    const byTree = new Map([...additions].map(([topic, addition]) => [this.treeOf(topic), addition]));
    await producer.enlist([...upcoming, index.target, ...[...byTree.keys()].map(({ id }) => store.targetOf(id))]);
    return writeResults(producer, store, byTree);
  }

  /** Looks a topic up in the copy of the index as it was last read. `treeOf` does so too. */
  definitionOf(topic: string): LogicalTopic | undefined {
    const definition = this.index.get('topic', topic);
    if (definition && definition.version > RESULTS_VERSION)
      throw new Error(`${topic} has version ${definition.version}, which needs a newer StarGlobe`);
    return definition;
  }

  treeOf(topic: string): ResultTree {
    const definition = this.definitionOf(topic);
    if (!definition) throw new TopicMissing(topic);
    return new ResultTree(this.index, definition.id);
  }

  /** Opens the producer for trimming and migration. Its fixed id fences an earlier leader, who could undo its work. */
  async openUpkeepProducer(): Promise<Producer> {
    await this.prepare();
    return Producer.open(this.cluster, this.index.target.topic);
  }

  close(): void {
    this.index.close();
    this.#definer?.close();
  }

  /** Reads the records from a position on. It stops before a record that has been removed meanwhile. */
  async #readRecords(tree: ResultTree, position: number): Promise<LogRecord[]> {
    const walk = await tree.walk(this.store, position, isWithinOneRead);
    const addresses = walk.records.flatMap((node) => (node.level === 0 ? node.addresses : []));
    const values = await this.store.read(tree.id, addresses);
    const records: LogRecord[] = [];
    for (const { start, end, addresses: own } of walk.records) {
      const chunks = own.flatMap(({ key }) => values.get(key) ?? []);
      if (chunks.length < own.length) break;
      const bytes = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      records.push({ first: start.position, count: end.position - start.position, bytes });
    }
    return records;
  }

  async #writeDefinitions(retentions: ReadonlyMap<string, Retention | undefined>): Promise<void> {
    await this.prepare();
    await this.index.catchUp();
    const changes: IndexChanges = new Map();
    for (const [topic, retention] of retentions) {
      const definition = retention && { ...(this.definitionOf(topic) ?? newDefinition(retention)), retention };
      changes.set(`topic/${topic}`, definition);
    }
    const producer = (this.#definer ??= await Producer.open(this.cluster, this.#definerId));
    try {
      await this.index.commit(producer, changes);
    } catch (error) {
      producer.close();
      this.#definer = undefined;
      throw error;
    }
  }
}
