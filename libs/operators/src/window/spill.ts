import type { Packr } from 'msgpackr';
import type { Atomic } from '#batch';
import { RUN_LIMITS } from '../limits.js';
import type { StateEntries } from '../core/operator.js';
import { Heap } from './heap.js';
import { rankOf, type Slice } from './window-group.js';

const ENTRY_PREFIX = 'spill/';
/** A chunk of each sorted run is in memory while the runs are merged, so chunks are small. */
const CHUNK_VALUES = 2048;

/** Where windows over finite input put what they have to hold until its end. */
export interface SpillStore {
  /** Stores the bytes, and returns a function that reads them back. */
  put(bytes: Buffer): () => Buffer;
}

/** Holds the bytes in memory, up to a limit. */
export class MemorySpillStore implements SpillStore {
  #bytes = 0;

  put(bytes: Buffer): () => Buffer {
    this.#bytes += bytes.length;
    if (this.#bytes <= RUN_LIMITS.spillMegabytes * 2 ** 20) return () => bytes;
    throw new Error(
      `the query's windows over the stored items take more than ${RUN_LIMITS.spillMegabytes} MB until all are read; declare the stream's lateness, so that they close on the way`,
    );
  }
}

export interface KeyedSlice {
  readonly keys: readonly Atomic[];
  readonly slice: Slice;
}

interface SavedChunk {
  /** The rank of the chunk's first slice. */
  readonly rank: number;
  readonly bytes: Buffer;
}

/** Slices that are sorted by rank, and how far a merge has come in them. */
interface Chunk {
  /** Ids grow with each chunk, so that the parts of one slice are merged in the order in which their items came. */
  readonly id: number;
  /** The rank of the chunk's next slice. */
  rank: number;
  readonly load: () => readonly KeyedSlice[];
  slices?: readonly KeyedSlice[];
  next: number;
}

let packr: Packr | undefined;

/** A MessagePack codec that names the members of like objects once. It is loaded lazily, as few queries spill. */
function codec(): Packr {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (packr ??= new (require('msgpackr') as typeof import('msgpackr')).Packr({ useBigIntExtension: true }));
}

function sortByRank(slices: readonly KeyedSlice[]): KeyedSlice[] {
  return slices.toSorted((a, b) => rankOf(a.slice) - rankOf(b.slice));
}

/**
 * An external sort of slices by time. Finite input may have an item for any window at its very end, so no window can
 * close before that. Their partial results wait here, which keeps the memory flat however many there are.
 */
export class Spill {
  readonly #chunks = new Heap<Chunk>((a, b) => (a.rank === b.rank ? a.id < b.id : a.rank < b.rank));
  /** The changes since the last checkpoint, by id. A chunk that has gone is `undefined`. */
  readonly #changes: Map<number, SavedChunk | undefined> | undefined;
  #lastId = 0;

  /** With `saved`, the spill starts from a checkpoint and tracks its changes for the next. */
  constructor(
    private readonly store: SpillStore,
    saved?: StateEntries,
  ) {
    this.#changes = saved && new Map();
    for (const [key, value] of saved ?? []) {
      if (!key.startsWith(ENTRY_PREFIX)) continue;
      const id = Number(key.slice(ENTRY_PREFIX.length));
      this.#hold(id, value as SavedChunk);
      this.#lastId = Math.max(this.#lastId, id);
    }
  }

  add(slices: readonly KeyedSlice[]): void {
    let chunk: KeyedSlice[] = [];
    let values = 0;
    for (const keyed of sortByRank(slices)) {
      if (values + keyed.slice.values > CHUNK_VALUES) {
        this.#write(chunk);
        chunk = [];
        values = 0;
      }
      chunk.push(keyed);
      values += keyed.slice.values;
    }
    this.#write(chunk);
  }

  /** Empties the spill, and yields its slices by rank, together with the `newest`, which were never added. */
  *mergeWith(newest: readonly KeyedSlice[]): Generator<KeyedSlice> {
    for (let id = 1; id <= this.#lastId; id++) this.#changes?.set(id, undefined);
    const sorted = sortByRank(newest);
    if (sorted.length > 0)
      this.#chunks.add({ id: Infinity, rank: rankOf(sorted[0].slice), load: () => sorted, next: 0 });
    for (let chunk; (chunk = this.#chunks.takeFirst());) {
      const slices = (chunk.slices ??= chunk.load());
      const rival = this.#chunks.first?.rank ?? Infinity;
      do yield slices[chunk.next++];
      while (chunk.next < slices.length && rankOf(slices[chunk.next].slice) < rival);
      if (chunk.next === slices.length) continue;
      chunk.rank = rankOf(slices[chunk.next].slice);
      this.#chunks.add(chunk);
    }
  }

  drainInto(changes: StateEntries): void {
    for (const [id, chunk] of this.#changes ?? []) changes.set(ENTRY_PREFIX + id, chunk);
    this.#changes?.clear();
  }

  #write(slices: readonly KeyedSlice[]): void {
    if (slices.length === 0) return;
    const chunk = { rank: rankOf(slices[0].slice), bytes: Buffer.from(codec().pack(slices)) };
    this.#hold(++this.#lastId, chunk);
    this.#changes?.set(this.#lastId, chunk);
  }

  #hold(id: number, { rank, bytes }: SavedChunk): void {
    const read = this.store.put(bytes);
    this.#chunks.add({ id, rank, load: () => codec().unpack(read()) as KeyedSlice[], next: 0 });
  }
}
