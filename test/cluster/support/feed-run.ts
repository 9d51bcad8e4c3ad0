import { pack } from 'msgpackr';
import { EVERYWHERE, Reach } from '#connectors';
import type { Claim } from '#log';
import { Checkpoint } from '#runtime';
import type { FeedContext, SourceBatch } from '../../../libs/connectors/src/sources/feed.js';
import { objectsOf } from '../../formats/support/read.js';

/** Drives a source's feed one commit at a time, with its checkpoint in memory. */
export class FeedRun {
  readonly items: Record<string, unknown>[] = [];
  readonly saved: Map<string, Buffer>;
  #open: { feed: AsyncGenerator<SourceBatch>; checkpoint: Checkpoint; stopping: AbortController } | undefined;

  constructor(
    private readonly openFeed: (context: FeedContext) => AsyncGenerator<SourceBatch>,
    entries: Record<string, unknown> = {},
  ) {
    this.saved = new Map(Object.entries(entries).map(([key, value]) => [key, Buffer.from(pack(value))]));
  }

  async step(): Promise<SourceBatch> {
    const { feed, checkpoint } = (this.#open ??= this.#start());
    const sourceBatch: SourceBatch = (await feed.next()).value;
    await checkpoint.commit();
    this.items.push(...objectsOf(sourceBatch.parts?.map(({ batch }) => batch) ?? []));
    return sourceBatch;
  }

  /** The next step starts again from the last commit. */
  async close() {
    this.#open?.stopping.abort();
    await this.#open?.feed.return(undefined);
    this.#open = undefined;
  }

  #start() {
    const commit: Claim['commit'] = async ({ state }) => {
      for (const [key, bytes] of state) {
        if (bytes) this.saved.set(key, bytes);
        else this.saved.delete(key);
      }
    };
    const checkpoint = new Checkpoint({ saved: this.saved, commit, release: async () => {} });
    const stopping = new AbortController();
    const feed = this.openFeed({ checkpoint, reading: {}, reach: new Reach(EVERYWHERE), stop: stopping.signal });
    return { feed, checkpoint, stopping };
  }
}
