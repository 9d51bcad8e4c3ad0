import assert from 'node:assert';
import { byTopic, type OutgoingMessage, type Producer } from '#kafka';
import type { Commit, LogRecord } from '../../log.js';
import { splitIntoChunks } from '../records/chunks.js';
import { messageKey, PAGE_ENTRIES, type TreeEntry, type TreeHead } from './result-format.js';
import type { IndexChanges } from './result-index.js';
import { batchLimit, type ResultStore } from './result-store.js';
import type { ResultTree } from './result-tree.js';

/** What one transaction adds to one logical topic. */
export interface ResultAddition {
  /** The position at which the topic ends. A topic that has never had a record may start at any position. */
  readonly position: number;
  readonly records: readonly (LogRecord & { readonly storedMs?: number })[];
  readonly closing?: Buffer;
}

/** Groups a commit's outputs by topic. */
export function additionsOf(outputs: Commit['outputs']): Map<string, ResultAddition> {
  const additions = new Map<string, ResultAddition>();
  for (const [topic, own] of byTopic(outputs)) {
    const closing = own.at(-1)?.count === 0 ? own.pop() : undefined;
    additions.set(topic, { position: (own.at(0) ?? closing)?.first ?? 0, records: own, closing: closing?.bytes });
  }
  return additions;
}

/** A record or a page that is about to be written. It gets its entry once Kafka has said where it is stored. */
interface UnwrittenEntry {
  readonly summary: readonly [first: number, count: number, bytes: number, storedMs: number];
  readonly messages: readonly OutgoingMessage[];
}

/** One tree, while a transaction adds to it. */
class GrowingTree {
  readonly #head: Omit<TreeHead, 'records'>;
  readonly #levels: TreeEntry[][];
  /** The records or pages of the level that is written next. */
  unwritten: UnwrittenEntry[];
  #hasNewPages = false;

  constructor(
    private readonly store: ResultStore,
    private readonly tree: ResultTree,
    { position, records, closing }: ResultAddition,
  ) {
    const { head, pages, id } = tree;
    const isBlank = head.end.position === head.base;
    assert(
      head.closing === undefined && (isBlank || position === head.end.position),
      `a record at ${position} does not continue the results, which end at ${head.end.position}`,
    );
    const end = { position, bytes: head.end.bytes };
    const nowMs = Date.now();
    this.unwritten = records.map(({ first, count, bytes, storedMs = nowMs }) => {
      assert(first === end.position && count > 0, `a record at ${first} does not continue the one before it`);
      end.position += count;
      end.bytes += bytes.length;
      const messages = splitIntoChunks(bytes).map((value, chunk) =>
        this.#message(messageKey(id, 0, first, chunk), value),
      );
      return { summary: [first, count, bytes.length, storedMs], messages };
    });
    this.#head = { base: isBlank ? position : head.base, end, closing: closing?.toString('base64') };
    this.#levels = [head.records, ...pages].map((entries) => [...entries]);
  }

  /** Adds the entries for what was written at a level. The pages that they fill are the next to be written. */
  enter(level: number, offsets: ReadonlyMap<OutgoingMessage, number>): void {
    const entries = (this.#levels[level] ??= []);
    for (const { summary, messages } of this.unwritten)
      entries.push([...summary, ...messages.map((message) => offsets.get(message) as number)]);
    this.unwritten = [];
    while (entries.length >= PAGE_ENTRIES) {
      const page = entries.splice(0, PAGE_ENTRIES);
      const [first, , , storedMs] = page[0];
      const count = page.reduce((sum, entry) => sum + entry[1], 0);
      const bytes = page.reduce((sum, entry) => sum + entry[2], 0);
      const message = this.#message(messageKey(this.tree.id, level + 1, first, 0), Buffer.from(JSON.stringify(page)));
      this.unwritten.push({ summary: [first, count, bytes, storedMs], messages: [message] });
      this.#hasNewPages = true;
    }
  }

  noteIn(changes: IndexChanges): void {
    const [records, ...pages] = this.#levels;
    changes.set(`head/${this.tree.id}`, { ...this.#head, records });
    if (this.#hasNewPages) changes.set(`pages/${this.tree.id}`, pages);
  }

  #message(key: string, value: Buffer): OutgoingMessage {
    const { topic, partition } = this.store.targetOf(this.tree.id);
    return { topic, partition, key, value };
  }
}

/** Writes the records, and then the pages that they fill, level by level. Returns the changes for the index. */
export async function writeResults(
  producer: Producer,
  store: ResultStore,
  additions: ReadonlyMap<ResultTree, ResultAddition>,
): Promise<IndexChanges> {
  const trees = [...additions].map(([tree, addition]) => new GrowingTree(store, tree, addition));
  for (let level = 0, growing = trees; growing.length > 0; level++) {
    const messages = growing.flatMap(({ unwritten }) => unwritten.flatMap((own) => own.messages));
    const offsets = await producer.sendInBatches(messages, batchLimit);
    for (const tree of growing) tree.enter(level, offsets);
    growing = growing.filter(({ unwritten }) => unwritten.length > 0);
  }
  const changes: IndexChanges = new Map();
  for (const tree of trees) tree.noteIn(changes);
  return changes;
}
