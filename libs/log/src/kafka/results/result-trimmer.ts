import { pause, type Retention } from '#common';
import type { OutgoingMessage, Producer } from '#kafka';
import { RESULT_SEGMENT_MS } from '../topic-configs.js';
import { namesOfKind, RECORDS_PARTITIONS } from './result-format.js';
import type { IndexChanges } from './result-index.js';
import type { ResultTopics } from './result-topics.js';
import { ResultTree, type TreeNode } from './result-tree.js';

const ROUND_PAUSE_MS = 1000;
const TOPICS_PER_TRANSACTION = 100;
/** The most records that are removed from one topic in one round. */
const RECORDS_MAX = 4096;
/** A topic whose records keep expiring is trimmed again after a thousandth of its retention, or after this at most. */
const REST_MS_MAX = 60_000;
/** An emptied, deleted topic keeps its head until no transaction that began before the deletion can still commit. */
const DELETED_HEAD_MS = 5 * 60_000;

/** What one transaction removes. */
interface Removal {
  readonly changes: IndexChanges;
  readonly tombstones: OutgoingMessage[];
}

/**
 * Removes the results that are deleted or past their retention. It moves each topic's start, and writes tombstones for
 * what lies before that. An idle topic costs nothing until it is due.
 */
export class ResultTrimmer {
  /** The topics' ids, by name. */
  readonly #ids = new Map<string, string>();
  /** The retentions by id, which is also the key of the next two members. A deleted topic has no retention. */
  readonly #retentions = new Map<string, Retention>();
  readonly #dueMs = new Map<string, number>();
  /** The deleted topics that were found empty, and have not been written to since. */
  readonly #emptied = new Set<string>();
  /** When each partition last got tombstones. All start as just written, since an earlier trimmer may have done so. */
  readonly #tombstonesMs = new Map(
    Array.from({ length: RECORDS_PARTITIONS }, (_, partition) => [partition, Date.now()]),
  );
  readonly #changed: Set<string>;
  readonly #noteChanges = (keys: ReadonlySet<string>): void => keys.forEach((key) => this.#changed.add(key));
  #producer: Producer | undefined;

  constructor(private readonly topics: ResultTopics) {
    this.#changed = new Set(topics.index.keys());
    topics.index.changes.on('keys', this.#noteChanges);
  }

  /** Trims each second until the signal is aborted, and then closes. A fault that lasts is reported once. */
  async run(stop: AbortSignal, onError: (error: Error) => void): Promise<void> {
    let isFailing = false;
    while (!stop.aborted) {
      try {
        await this.trim(Date.now());
        isFailing = false;
      } catch (error) {
        if (!isFailing && !stop.aborted) onError(error as Error);
        isFailing = true;
      }
      await pause(ROUND_PAUSE_MS, stop);
    }
    this.close();
  }

  /** Runs one round, which writes only if there is something to remove. Calls must not overlap. */
  async trim(nowMs: number): Promise<void> {
    const producer = (this.#producer ??= await this.topics.openUpkeepProducer());
    let due: string[] = [];
    try {
      await this.topics.index.catchUp();
      this.#takeChanges();
      due = [...this.#dueMs.keys()].filter((id) => Number(this.#dueMs.get(id)) <= nowMs);
      for (let done = 0; done < due.length; done += TOPICS_PER_TRANSACTION)
        await this.#trimAll(producer, due.slice(done, done + TOPICS_PER_TRANSACTION), nowMs);
      await this.#rollSegments(producer, nowMs);
    } catch (error) {
      for (const id of due) this.#dueMs.set(id, 0);
      this.#emptied.clear();
      this.#producer = undefined;
      producer.close();
      throw error;
    }
  }

  close(): void {
    this.topics.index.changes.off('keys', this.#noteChanges);
    this.#producer?.close();
  }

  #takeChanges(): void {
    for (const name of namesOfKind('topic', this.#changed)) {
      const definition = this.topics.definitionOf(name);
      const formerId = this.#ids.get(name);
      if (formerId !== undefined) {
        this.#ids.delete(name);
        this.#retentions.delete(formerId);
        this.#dueMs.set(formerId, 0);
      }
      if (!definition) continue;
      this.#ids.set(name, definition.id);
      this.#retentions.set(definition.id, definition.retention);
      this.#dueMs.set(definition.id, 0);
    }
    for (const id of namesOfKind('head', this.#changed)) {
      const { bytes = 0 } = new ResultTree(this.topics.index, id).extent;
      this.#emptied.delete(id);
      if (!this.#dueMs.has(id) || bytes > (this.#retentions.get(id)?.bytes ?? -1)) this.#dueMs.set(id, 0);
    }
    this.#changed.clear();
  }

  async #trimAll(producer: Producer, ids: readonly string[], nowMs: number): Promise<void> {
    const removal: Removal = { changes: new Map(), tombstones: [] };
    const trees = ids.map((id) => new ResultTree(this.topics.index, id));
    await Promise.all(trees.map((tree) => this.#trimOne(tree, removal, nowMs)));
    if (removal.changes.size === 0) return;
    await this.topics.index.commit(producer, removal.changes, removal.tombstones);
    for (const { partition } of removal.tombstones) this.#tombstonesMs.set(partition, nowMs);
  }

  async #trimOne(tree: ResultTree, { changes, tombstones }: Removal, nowMs: number): Promise<void> {
    const { store } = this.topics;
    const { id, head } = tree;
    const retention = this.#retentions.get(id);
    if (tree.start.position >= head.end.position) {
      if (retention) this.#dueMs.delete(id);
      else this.#forgetDeleted(id, changes, nowMs);
      return;
    }
    const isExpired = ({ start, storedMs }: TreeNode): boolean =>
      !retention || head.end.bytes - start.bytes > retention.bytes || nowMs - storedMs > retention.seconds * 1000;
    const { records, pages, next } = await tree.walk(
      store,
      tree.start.position,
      (node, first) => isExpired(node) && node.recordsBefore - first.recordsBefore < RECORDS_MAX,
    );
    if (next && retention && !isExpired(next)) {
      const restMs = records.length > 0 ? Math.min(REST_MS_MAX, retention.seconds) : 0;
      this.#dueMs.set(id, Math.max(next.storedMs + retention.seconds * 1000, nowMs + restMs));
    }
    const start = records.at(-1)?.end;
    if (!start) return;
    changes.set(`start/${id}`, start);
    const target = store.targetOf(id);
    for (const { addresses } of [...records, ...pages.filter(({ end }) => end.position <= start.position)])
      for (const { key } of addresses) tombstones.push({ ...target, key, value: null });
  }

  #forgetDeleted(id: string, changes: IndexChanges, nowMs: number): void {
    if (!this.topics.index.get('head', id)) {
      this.#dueMs.delete(id);
    } else if (this.#emptied.delete(id)) {
      for (const kind of ['head', 'pages', 'start'] as const) changes.set(`${kind}/${id}`, undefined);
    } else {
      this.#emptied.add(id);
      this.#dueMs.set(id, nowMs + DELETED_HEAD_MS);
    }
  }

  /** Writes a message to each quiet partition, since Kafka compacts a segment only once a new message has closed it. */
  async #rollSegments(producer: Producer, nowMs: number): Promise<void> {
    const { topic } = this.topics.store;
    const partitions = [...this.#tombstonesMs].flatMap(([partition, writtenMs]) =>
      nowMs - writtenMs > 2 * RESULT_SEGMENT_MS ? partition : [],
    );
    if (partitions.length === 0) return;
    await producer.send(partitions.map((partition) => ({ topic, partition, key: 'roll', value: null })));
    await producer.commit();
    for (const partition of partitions) this.#tombstonesMs.delete(partition);
  }
}
