import type { Retention } from '#common';
import { PartitionReader, Producer } from '#kafka';
import { isOfResults } from '../../log.js';
import { chunksOf, RecordJoiner } from '../records/chunks.js';
import { awaitTransactionEnd } from '../transaction-end.js';
import { newDefinition } from './result-format.js';
import type { IndexChanges } from './result-index.js';
import type { ResultTopics } from './result-topics.js';
import type { ResultAddition } from './result-writer.js';

/* Version 0.1.0 gave each subscription's results a Kafka topic of their own. This moves them into the shared topics. */

const TOPICS_AT_ONCE = 32;
const READ_BYTES = 2 * 2 ** 20;

/** How many results a topic has had, and its closing if it has one. */
export interface LastResults {
  readonly count: number;
  readonly closing?: Buffer;
}

/** Finds a topic's last results elsewhere, for when retention has removed all of the topic's own records. */
export type FindLastResults = (topic: string) => Promise<LastResults | undefined>;

type StoredRecord = ResultAddition['records'][number];

/** Reads an old topic once, from its start. */
class OldTopic {
  isRead = false;
  readonly #joiner = new RecordJoiner();
  #offset = 0;
  /** This is false from when retention is found to have removed messages until a later record is read. */
  #isEndKnown = true;

  constructor(
    readonly name: string,
    readonly retention: Retention,
    private readonly reader: PartitionReader,
    private readonly findLast: FindLastResults,
  ) {}

  /** Reads the next consecutive records, with the topic's closing if that follows them. */
  async next(): Promise<ResultAddition | undefined> {
    const { batches, messages, next, logStart, logEnd } = await this.#fetch();
    if (logStart > this.#offset) this.#isEndKnown = false;
    this.#offset = next;
    this.isRead = next >= logEnd;
    const records: StoredRecord[] = [];
    let batch = 0;
    for (const chunk of chunksOf(messages)) {
      const bytes = this.#joiner.add(chunk);
      if (!bytes) continue;
      const { first, count } = chunk;
      this.#isEndKnown = true;
      if (count === 0) return { position: records.at(0)?.first ?? first, records, closing: bytes };
      while (batches[batch].end <= chunk.offset) batch++;
      records.push({ first, count, bytes, storedMs: batches[batch].storedMs });
    }
    if (records.length > 0) return { position: records[0].first, records };
    const last = this.isRead && !this.#isEndKnown ? await this.findLast(this.name) : undefined;
    return last && { position: last.count, records, closing: last.closing };
  }

  /** Fetches once the markers of the transactions that fencing has ended are written. */
  #fetch(): ReturnType<PartitionReader['fetch']> {
    return awaitTransactionEnd(this.reader.target.topic, async () => {
      const fetched = await this.reader.fetch(this.#offset, { maxBytes: READ_BYTES });
      return fetched.stableEnd >= fetched.logEnd && fetched;
    });
  }
}

/** Copies the next records of each topic in one transaction, and skips what an earlier attempt has copied. */
async function copyNext(results: ResultTopics, producer: Producer, topics: readonly OldTopic[]): Promise<void> {
  const reads = await Promise.all(topics.map((topic) => topic.next()));
  const definitions: IndexChanges = new Map();
  const additions = new Map<string, ResultAddition>();
  for (const [i, { name, retention }] of topics.entries()) {
    const read = reads[i];
    const copied = results.definitionOf(name) && results.treeOf(name).extent;
    const copiedEnd = copied?.end ?? 0;
    // A gap means that retention has removed all that was copied from the old topic, so the copy starts afresh.
    const hasGap = read !== undefined && read.position > copiedEnd;
    if (!copied || (hasGap && copiedEnd > 0)) definitions.set(`topic/${name}`, newDefinition(retention));
    if (hasGap) {
      additions.set(name, read);
    } else if (read && !copied?.closing) {
      const records = read.records.filter(({ first }) => first >= copiedEnd);
      if (records.length > 0 || read.closing)
        additions.set(name, { position: copiedEnd, records, closing: read.closing });
    }
  }
  if (definitions.size > 0) await results.index.commit(producer, definitions);
  if (additions.size > 0) await results.index.commit(producer, await results.write(producer, additions));
}

function inGroups(names: readonly string[]): string[][] {
  const length = Math.ceil(names.length / TOPICS_AT_ONCE);
  return Array.from({ length }, (_, group) => names.slice(group * TOPICS_AT_ONCE, (group + 1) * TOPICS_AT_ONCE));
}

/**
 * Copies each old topic of one site, with its positions, times, retention and closing, and then deletes it. The copy's
 * end shows the progress, so an interrupted attempt can be repeated. Nothing else may use the site's results meanwhile.
 */
export async function migrateResults(results: ResultTopics, findLast: FindLastResults): Promise<void> {
  const { cluster, admin, nameOf } = results;
  const topics = await admin.list();
  const old = topics.filter(isOfResults).sort();
  if (old.length === 0) return;
  // This ends the transactions that the stopped peers have left open.
  for (const group of inGroups(topics.filter((topic) => topic.startsWith('checkpoint.'))))
    await Promise.all(group.map((checkpoint) => Producer.fence(cluster, nameOf(checkpoint))));
  const open = async (name: string): Promise<OldTopic> => {
    const reader = new PartitionReader(cluster, { topic: nameOf(name), partition: 0 });
    return new OldTopic(name, await admin.retentionOf(nameOf(name)), reader, findLast);
  };
  const producer = await results.openUpkeepProducer();
  try {
    await results.index.catchUp();
    for (const group of inGroups(old)) {
      let unread = await Promise.all(group.map(open));
      for (; unread.length > 0; unread = unread.filter(({ isRead }) => !isRead))
        await copyNext(results, producer, unread);
      await Promise.all(group.map((name) => admin.delete(nameOf(name))));
    }
  } finally {
    producer.close();
  }
}
