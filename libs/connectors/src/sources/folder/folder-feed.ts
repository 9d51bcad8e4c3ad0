import { constants } from 'node:fs';
import { open, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { FolderSource } from '#control';
import { SCHEMA_FILE } from '#formats';
import { matcherOf } from '../../shared/glob.js';
import { sleepOrThrow } from '../../shared/sleep.js';
import type { FeedContext, SourceBatch, SourceType } from '../feed.js';
import { resolveWithin } from './folder-roots.js';
import { WatchedFile } from './watched-file.js';

const POLL_MS = 500;
/** The pause is at least this many times as long as a scan, so a large folder takes at most a tenth of the time. */
const REST_PER_LOOK = 9;
/** A table's last row without a line break waits this many times the settling time, since more of it may come. */
const OPEN_ROW_PATIENCE = 30;
const FILES_MAX = 200_000;
/** A missing file is remembered for this long. If it comes back in time, as after a lost mount, it is not reread. */
const FORGET_MS = 24 * 3600_000;
/** Matches hidden files, and the names that editors, browsers and copying tools use until a file is whole. */
const UNFINISHED = /^\.|(?:~|\.(?:tmp|part|partial|filepart|crdownload))$/i;
const ENTRY = 'file';

/** A file's entry in the checkpoint. */
interface SavedFile {
  /** The stamp of the version that has been read or rejected. */
  readonly stamp?: string;
  /** The start of the file that has been read: its size, its hash and the number of its items. */
  readonly brought?: { readonly size: number; readonly hash: string; readonly items: number };
  readonly goneMs?: number;
}

/** A new or changed file that waits to be read. */
interface PendingFile {
  readonly stamp: string;
  /** The time since which the file has been unchanged. */
  readonly sinceMs: number;
  /** All of the file has been read except its last row, which has no line break yet. */
  hasOpenRow?: boolean;
}

/** Lists the files that a source reads, each with a stamp that changes whenever the file does. */
async function stampsIn(folder: string, { pattern = '*' }: FolderSource): Promise<Map<string, string>> {
  const fits = matcherOf(pattern);
  const names = (await readdir(folder)).filter(
    (name) => fits(name) && !UNFINISHED.test(name) && !SCHEMA_FILE.test(name),
  );
  if (names.length > FILES_MAX) throw new Error(`the folder has more than ${FILES_MAX} files. Move old ones away`);
  const stamps = new Map<string, string>();
  for (const name of names.sort()) {
    const stats = await stat(join(folder, name)).catch(() => undefined);
    if (stats?.isFile() && stats.size > 0) stamps.set(name, `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`);
  }
  return stamps;
}

class FolderWatcher {
  readonly #known: Map<string, SavedFile>;
  #waiting = new Map<string, PendingFile>();

  constructor(
    private readonly source: FolderSource,
    private readonly roots: readonly string[],
    private readonly context: FeedContext,
  ) {
    this.#known = context.checkpoint.takeAll(ENTRY);
  }

  async *watch(): AsyncGenerator<SourceBatch> {
    const { source, roots, context } = this;
    for (;;) {
      const nowMs = Date.now();
      const folder = await resolveWithin(source.path, roots).catch(() => {
        throw new Error(`there is no folder ${source.path}`);
      });
      if (folder === undefined) throw new Error(`${source.path} leads outside the folders that the peer allows`);
      const stamps = await stampsIn(folder, source);
      this.#compare(stamps, nowMs);
      const lookMs = Date.now() - nowMs;
      for (const [name, waiting] of this.#waiting) {
        if (nowMs - waiting.sinceMs < source.settleSeconds * 1000 * (waiting.hasOpenRow ? OPEN_ROW_PATIENCE : 1))
          continue;
        for await (const sourceBatch of this.#take(name, waiting)) yield { ...sourceBatch, lag: this.#waiting.size };
        if (!waiting.hasOpenRow) this.#waiting.delete(name);
      }
      yield { lag: this.#waiting.size, cautions: this.#cautions(stamps.size) };
      await sleepOrThrow(Math.max(POLL_MS, REST_PER_LOOK * lookMs), context.stop);
    }
  }

  #cautions(files: number): string[] {
    const { pattern, settleSeconds } = this.source;
    const [name] = [...this.#waiting].find(([, { hasOpenRow }]) => hasOpenRow) ?? [];
    if (name !== undefined)
      return [`the last row of ${name} has no line break, so it waits ${settleSeconds * OPEN_ROW_PATIENCE} s for more`];
    return pattern !== undefined && files + this.#known.size === 0 ? [`no file fits "${pattern}" yet`] : [];
  }

  #compare(stamps: ReadonlyMap<string, string>, nowMs: number): void {
    for (const [name, known] of this.#known) {
      const goneMs = stamps.has(name) ? undefined : (known.goneMs ?? nowMs);
      if (nowMs - (goneMs ?? nowMs) > FORGET_MS) this.#remember(name, undefined);
      else if (goneMs !== known.goneMs) this.#remember(name, { ...known, goneMs });
    }
    const changed = [...stamps].filter(([name, stamp]) => this.#known.get(name)?.stamp !== stamp);
    this.#waiting = new Map(
      changed.map(([name, stamp]) => {
        const before = this.#waiting.get(name);
        return [name, before?.stamp === stamp ? before : { stamp, sinceMs: nowMs }];
      }),
    );
  }

  async *#take(name: string, waiting: PendingFile): AsyncGenerator<SourceBatch, void, void> {
    const { reading, stop } = this.context;
    const { stamp, hasOpenRow: hasWaited } = waiting;
    waiting.hasOpenRow = false;
    let handle;
    try {
      const path = await resolveWithin(join(this.source.path, name), this.roots);
      if (path === undefined) return yield this.#reject(name, stamp, 'it is a link to outside the allowed folders.');
      handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'EACCES') return yield this.#reject(name, stamp, 'the peer has no right to read it.');
      if (code === 'ENOENT') return;
      throw error;
    }
    try {
      const { size } = await handle.stat();
      // A file that has changed while others were being read must settle again.
      if (size !== parseInt(stamp)) return;
      const whole = new WatchedFile(name, handle, size, reading, stop);
      const file = hasWaited ? whole : await whole.upToLastBreak();
      waiting.hasOpenRow = file !== whole;
      // If the file has only been touched, its open row may have been brought already.
      const broughtSize = this.#known.get(name)?.brought?.size ?? 0;
      if (file.size < broughtSize && broughtSize <= size) return;
      yield* this.#read(name, waiting.hasOpenRow ? undefined : stamp, file);
    } finally {
      await handle.close();
    }
  }

  /**
   * Reads a file, or rejects it whole. A file that begins as it did before goes on after the items that it has brought.
   * Without a `stamp`, the file stays due to be read again.
   */
  async *#read(name: string, stamp: string | undefined, file: WatchedFile): AsyncGenerator<SourceBatch, void, void> {
    const before = this.#known.get(name)?.brought;
    const fault = await file.fault();
    if (fault !== undefined) return stamp === undefined ? undefined : yield this.#reject(name, stamp, fault);
    const { size } = file;
    const hash = await file.hash();
    const goesOn = before !== undefined && before.size <= size && before.hash === (await file.hash(before.size));
    const done = goesOn ? before.items : 0;
    let items = 0;
    for await (const part of file.parts()) {
      const skipped = Math.max(0, done - items);
      if ((items += part.batch.length) <= done) continue;
      this.#remember(name, { brought: { size, hash, items } });
      yield { parts: [part], skipped };
    }
    const wasCut = goesOn && done > 0 && before.size < size && (await file.hasLineAcross(before.size));
    const reason = 'its line was still being written when it was read, so the stream may have it cut short.';
    this.#remember(name, { stamp, brought: { size, hash, items } });
    yield { faults: wasCut ? [{ position: `file ${name}, item ${done}`, reason }] : [] };
  }

  #reject(name: string, stamp: string, reason: string): SourceBatch {
    this.#remember(name, { ...this.#known.get(name), stamp });
    return { faults: [{ position: `file ${name}`, reason }] };
  }

  #remember(name: string, known: SavedFile | undefined): void {
    if (known) this.#known.set(name, known);
    else this.#known.delete(name);
    this.context.checkpoint.set(`${ENTRY}/${name}`, known);
  }
}

export const folderSource: SourceType<FolderSource> = {
  feed: (source, context, { folders }) => new FolderWatcher(source, folders, context).watch(),
  settings: ({ read }) => ({ read }),
  hosts: () => [],
  origin: ({ path }) => ({ path }),
  withoutSecrets: (source) => ({ ...source }),
};
