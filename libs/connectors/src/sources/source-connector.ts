import type { Batch } from '#batch';
import type { SourceSpec, SourceStats } from '#control';
import { declaredSchemaOf, SchemaRegistry, unionOf, type MessageSettings, type Wanted } from '#formats';
import type { Append } from '#log';
import { createPartitioner, encodeItems, encodeReject, wantedForKey } from '#records';
import { Checkpoint, noteParse, type Connector, type ConnectorContext } from '#runtime';
import { PathReader, withWarnings } from '../shared/path-reader.js';
import { Reach } from '../shared/reach.js';
import { RecentKeys } from '../shared/recent-keys.js';
import type { SourceBatch, PeerContext } from './feed.js';
import { sourceTypeOf } from './source-types.js';

const STATS_ENTRY = 'tally';

function messageSettingsOf(
  { source, stream }: SourceSpec,
  reach: Reach,
  { schemas, unitsAdmissionOf }: PeerContext,
  wantedByQueries: () => Wanted | undefined,
): MessageSettings {
  const { read: options, registry } = sourceTypeOf(source).settings(source);
  let wanted = wantedForKey(stream, source.once && [source.once.key]);
  return {
    options: { ...options, ...(stream.missing?.length && { missing: stream.missing }) },
    schema: declaredSchemaOf(stream, 'schema'),
    schemas: registry === undefined ? schemas : new SchemaRegistry(new URL(registry), reach.fetch),
    admitUnits: unitsAdmissionOf(stream.topic),
    // The wanted fields only grow, so that a reader keeps its cache while subscriptions come and go.
    get wanted() {
      wanted = unionOf(wanted, wantedByQueries() ?? wanted);
      return wanted;
    },
  };
}

/** Runs a source. Items, rejects and the feed's place go into one commit, so a crash loses and repeats nothing. */
export class SourceConnector implements Connector {
  #stats: SourceStats;
  #saved: SourceStats;
  readonly #checkpoint: Checkpoint;
  readonly #values = new PathReader('item');
  readonly #keys: RecentKeys;
  readonly #partition: (batch: Batch) => number[][];

  constructor(
    private readonly spec: SourceSpec,
    private readonly context: ConnectorContext,
    private readonly peer: PeerContext,
  ) {
    this.#checkpoint = new Checkpoint(context.checkpoint);
    this.#saved = this.#checkpoint.take(STATS_ENTRY) ?? { accepted: 0, rejected: 0, repeats: 0, warnings: [] };
    this.#stats = this.#saved;
    this.#keys = new RecentKeys(spec.source.once, this.#checkpoint, this.#values);
    this.#partition = createPartitioner(spec.stream);
  }

  takeReport(): { stats: SourceStats } {
    return { stats: this.#stats };
  }

  async run(stop: AbortSignal, onWorking: () => void): Promise<void> {
    const { spec, peer } = this;
    const { source, stream } = spec;
    const type = sourceTypeOf(source);
    if (spec.isPaused) return;
    if (!this.#saved.isEnded) {
      const reach = new Reach(spec.allowedTargets);
      const reading = messageSettingsOf(spec, reach, peer, () => this.context.wanted());
      for await (const sourceBatch of type.feed(source, { checkpoint: this.#checkpoint, reach, stop, reading }, peer)) {
        stop.throwIfAborted();
        await this.#store(sourceBatch);
        onWorking();
      }
      await this.#commit({ ...this.#saved, isEnded: true });
    }
    if (type.settings(source).end) await this.context.log.end(stream.topic);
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
    const notes = [...parts.flatMap((part) => part.notes), ...this.#values.warnings()];
    const stats = {
      accepted: records.reduce((sum, { count }) => sum + count, saved.accepted),
      rejected: saved.rejected + faults.length,
      repeats,
      warnings: withWarnings(saved.warnings, notes),
      activeMs: records.length > 0 ? nowMs : saved.activeMs,
    };
    await this.#commit(parts.length + faults.length === 0 ? saved : stats);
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
    if (stats !== this.#saved) this.#checkpoint.set(STATS_ENTRY, stats);
    await this.#checkpoint.commit();
    this.#saved = stats;
  }
}
