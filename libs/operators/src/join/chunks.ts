import { BatchBuilder, ByteWriter, packRows, unpackRows, type Batch } from '#batch';
import type { JoinMember } from '#plan';
import { createRearranger } from '../core/rearrange.js';
import type { StateEntries } from '../core/operator.js';
import { prune } from '../core/prune.js';
import type { JoinEntry } from './entry.js';

const CHUNK = { rows: 4096, bytes: 2 ** 20 };
/** A chunk is stored in pieces of this size, since a checkpoint's entries are limited and an item may be larger. */
const PIECE_BYTES = 4 * 2 ** 20;
const BYTES_PER_CELL = 8;

interface SavedChunk {
  readonly pieces: number;
  /** The rows that failed the filters. They are interval events, and are kept only to end the event before. */
  readonly unselected: readonly number[];
}

interface Chunk {
  readonly batch: Batch;
  readonly unselected: readonly number[];
  /** The number of pieces that the chunk has in the checkpoint. Undefined until it is saved. */
  pieces?: number;
}

/**
 * Copies of the items that a member holds, with only the columns that are read, so that they don't keep their batches
 * alive. A chunk never changes: it is checkpointed once, and is removed when its last item leaves.
 */
export class Chunks {
  bytes = 0;
  readonly #prune: ReturnType<typeof createRearranger>;
  readonly #unsaved = new Map<number, Chunk>();
  readonly #removed = new Map<number, number>();
  #lastId = 0;

  constructor(
    private readonly member: JoinMember,
    private readonly prefix: string,
  ) {
    this.#prune = createRearranger((batch, row) => prune(batch.shape(row), member.columns));
  }

  /** Moves entries, which are rows of one batch, into chunks. */
  adopt(entries: readonly JoinEntry[]): void {
    if (entries.length === 0) return;
    const pruned = this.#prune({ batch: entries[0].batch, rows: Int32Array.from(entries, ({ row }) => row) }) as Batch;
    for (let next = 0; next < entries.length;) {
      const first = next;
      const text = new ByteWriter();
      const builder = new BatchBuilder(text);
      for (; next < entries.length && builder.length < CHUNK.rows && text.length < CHUNK.bytes; next++)
        builder.copyItem(pruned, next);
      const batch = builder.toBatch(this.#locate);
      const own = entries.slice(first, next);
      own.forEach((entry, row) => {
        entry.batch = batch;
        entry.row = row;
      });
      const chunk = { batch, unselected: own.filter(({ values }) => !values).map(({ row }) => row) };
      this.#unsaved.set(++this.#lastId, chunk);
      this.#hold(this.#lastId, chunk, own, text.length + BYTES_PER_CELL * (builder.ranges.length / 2));
    }
  }

  /** Reads the chunks of a checkpoint, and returns their items' entries in order. */
  restore(saved: StateEntries, entriesOf: (batch: Batch, unselected: ReadonlySet<number>) => JoinEntry[]): JoinEntry[] {
    const pattern = new RegExp(`^${this.prefix}(\\d+)$`);
    const ids = [...saved.keys()].flatMap((key) => pattern.exec(key)?.slice(1).map(Number) ?? []);
    return ids
      .sort((a, b) => a - b)
      .flatMap((id) => {
        const { pieces, unselected } = saved.get(this.prefix + id) as SavedChunk;
        const bytes = Buffer.concat(
          Array.from({ length: pieces }, (_, i) => saved.get(`${this.prefix}${id}/${i}`) as Buffer),
        );
        const batch = unpackRows(bytes).batch.locatedBy(this.#locate);
        const entries = entriesOf(batch, new Set(unselected));
        const cells = entries.reduce((sum, { row }) => sum + batch.shape(row).endCell, 0);
        this.#hold((this.#lastId = id), { batch, unselected, pieces }, entries, bytes.length + BYTES_PER_CELL * cells);
        return entries;
      });
  }

  drainInto(changes: StateEntries): void {
    for (const [id, pieces] of this.#removed) {
      changes.set(this.prefix + id, undefined);
      for (let i = 0; i < pieces; i++) changes.set(`${this.prefix}${id}/${i}`, undefined);
    }
    for (const [id, chunk] of this.#unsaved) {
      const bytes = Buffer.from(packRows(chunk));
      const pieces = (chunk.pieces = Math.ceil(bytes.length / PIECE_BYTES));
      changes.set(this.prefix + id, { pieces, unselected: chunk.unselected } satisfies SavedChunk);
      for (let i = 0; i < pieces; i++)
        changes.set(`${this.prefix}${id}/${i}`, bytes.subarray(i * PIECE_BYTES, (i + 1) * PIECE_BYTES));
    }
    this.#removed.clear();
    this.#unsaved.clear();
  }

  readonly #locate = (): string => `an earlier item of ${this.member.name}`;

  #hold(id: number, chunk: Chunk, entries: readonly JoinEntry[], bytes: number): void {
    let held = entries.length;
    const release = (): void => {
      if (--held > 0) return;
      this.bytes -= bytes;
      this.#unsaved.delete(id);
      if (chunk.pieces !== undefined) this.#removed.set(id, chunk.pieces);
    };
    const holder = { release };
    for (const entry of entries) entry.holder = holder;
    this.bytes += bytes;
  }
}
