import type { Batch } from '#batch';
import type { Source, SourceSpec, SourceStats } from '#control';
import { declaredSchemaOf, SchemaRegistry, unionOf, type MessageSettings, type Wanted } from '#formats';
import type { Append } from '#log';
import { createPartitioner, encodeItems, encodeReject, wantedForKey } from '#records';
import { Checkpoint, noteParse, type Connector, type ConnectorContext } from '#runtime';
import { withWarnings, type Surroundings } from '../connector.js';
import { Reach } from '../reach.js';
import { RecentKeys } from '../recent-keys.js';
import { ValueReader } from '../value-reader.js';
import type { FeedContext, SourceBatch } from './feed.js';
import { feedFromFolder } from './folder-feed.js';
import { feedFromKafka } from './kafka-feed.js';
import { feedFromPostgres } from './postgres-feed.js';

const ENTRY = 'tally';

function feedOf(source: Source, context: FeedContext, { folders }: Surroundings): AsyncIterable<SourceBatch> {
  switch (source.type) {
    case 'kafka':
      return feedFromKafka(source, context);
    case 'postgres':
      return feedFromPostgres(source, context);
    case 'folder':
      return feedFromFolder(source, context, folders);
  }
}

function readingOf(
  { source, stream }: SourceSpec,
  reach: Reach,
  { schemas, unitsAdmissionOf }: Surroundings,
  wantedByQueries: () => Wanted | undefined,
): MessageSettings {
  const options = source.type === 'postgres' ? ({ format: 'json' } as const) : source.read;
  const registry = source.type === 'kafka' ? source.registry : undefined;
  let wanted = wantedForKey(stream, source.once && [source.once.key]);
  return {
    options: { ...options, ...(stream.missing?.length && { missing: stream.missing }) },
    schema: declaredSchemaOf(stream, 'schema'),
    schemas: registry === undefined ? schemas : new SchemaRegistry(new URL(registry), reach.fetch),
    admitUnits: unitsAdmissionOf(stream.topic),
    // It only grows, so that a reader keeps its cache while subscriptions come and go.
    get wanted() {
      wanted = unionOf(wanted, wantedByQueries() ?? wanted);
      return wanted;
    },
  };
}

/** Runs a source. Items, rejects and the feed's place are stored in one commit, so that a crash loses and repeats nothing. */
export class Intake implements Connector {
  #stats: SourceStats;
  #saved: SourceStats;
  readonly #checkpoint: Checkpoint;
  readonly #values = new ValueReader('item');
  readonly #keys: RecentKeys;
  readonly #partition: (batch: Batch) => number[][];

  constructor(
    private readonly spec: SourceSpec,
    private readonly context: ConnectorContext,
    private readonly surroundings: Surroundings,
  ) {
    const checkpoint = new Checkpoint(context.checkpoint);
    this.#checkpoint = checkpoint;
    this.#stats = this.#saved = checkpoint.take(ENTRY) ?? { accepted: 0, rejected: 0, repeats: 0, warnings: [] };
    this.#keys = new RecentKeys(spec.source.once, checkpoint, this.#values);
    this.#partition = createPartitioner(spec.stream);
  }

  takeReport(): { stats: SourceStats } {
    return { stats: this.#stats };
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    const { spec, surroundings } = this;
    const { source, stream } = spec;
    if (spec.isPaused) return;
    if (!this.#saved.isEnded) {
      const reach = new Reach(spec.allowedTargets);
      const reading = readingOf(spec, reach, surroundings, () => this.context.wanted());
      const context = { checkpoint: this.#checkpoint, reach, stop, reading };
      for await (const sourceBatch of feedOf(source, context, surroundings)) {
        stop.throwIfAborted();
        await this.#store(sourceBatch);
        onWorking();
      }
      await this.#commit({ ...this.#saved, isEnded: true });
    }
    if (source.type === 'postgres' && source.end) await this.context.log.end(stream.topic);
    this.#stats = this.#saved;
  }

  async #store({ parts = [], skipped = 0, faults = [], lag, cautions = [] }: SourceBatch): Promise<void> {
    const { name: source, stream, rejects } = this.spec;
    const nowMs = Date.now();
    const saved = this.#saved;
    const records: Append['records'][number][] = [];
    let repeats = saved.repeats;
    parts.forEach((part, index) => {
      const first = index === 0 ? skipped : 0;
      const repeated = this.#repeatedRows(part.batch, first, nowMs);
      repeats += repeated.size;
      this.#partition(part.batch).forEach((own, partition) => {
        const rows = first + repeated.size === 0 ? own : own.filter((row) => row >= first && !repeated.has(row));
        let taken = 0;
        for (const document of part.documents({ rows })) {
          const bytes = encodeItems(document);
          noteParse(bytes, part, rows.slice(taken, (taken += document.count)));
          records.push({ partition, count: document.count, bytes });
        }
      });
    });
    this.#checkpoint.append(stream.topic, records);
    this.#checkpoint.append(
      rejects,
      faults.map((fault) => ({ partition: 0, count: 1, bytes: encodeReject({ ...fault, source, rejectedMs: nowMs }) })),
    );
    this.#keys.save(nowMs);
    await this.#commit(
      parts.length + faults.length === 0
        ? saved
        : {
            accepted: records.reduce((sum, { count }) => sum + count, saved.accepted),
            rejected: saved.rejected + faults.length,
            repeats,
            warnings: withWarnings(saved.warnings, [
              ...parts.flatMap(({ notes }) => notes),
              ...this.#values.warnings(),
            ]),
            activeMs: records.length > 0 ? nowMs : saved.activeMs,
          },
    );
    this.#stats = { ...this.#saved, lag, warnings: [...cautions, ...this.#saved.warnings] };
  }

  #repeatedRows(batch: Batch, first: number, nowMs: number): Set<number> {
    const rows = new Set<number>();
    for (let row = first; row < batch.length; row++) {
      const key = this.#keys.keyOf(batch, row);
      if (this.#keys.has(key, nowMs)) rows.add(row);
      else this.#keys.add(key, nowMs);
    }
    return rows;
  }

  async #commit(stats: SourceStats): Promise<void> {
    if (stats !== this.#saved) this.#checkpoint.set(ENTRY, stats);
    await this.#checkpoint.commit();
    this.#saved = stats;
  }
}
