import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Field } from '#batch';
import { BoundedCache, NewerFormat } from '#common';
import type { UnitDeclaration } from '#formats';
import { Log, type Extent, type LogRecord } from '#log';
import type { Statistics } from '#planner';
import { Thread, ThreadPool, type Remote } from '#threads';
import type { StreamRow } from '../../store/index.js';
import type { recordSummaries } from './record-summaries.js';

const FOR_STATISTICS = { items: 4096, partitions: 4 };
const ITEMS_FOR_FIELDS = 32;
const FIELD_SAMPLES_MAX = 32;
const HEAP_MEGABYTES = 1024;

type Summaries = typeof recordSummaries;

/** Looks at a stream's newest items. They are decoded in a thread, since a large record would hold up heartbeats. */
@Injectable()
export class SamplingService implements OnModuleDestroy {
  readonly #threads = new ThreadPool(
    1,
    () => new Thread<Summaries>({ name: 'sampling', heapMegabytes: HEAP_MEGABYTES, errorClasses: [NewerFormat] }, {}),
  );
  readonly #fieldSamples = new BoundedCache<{ fields?: Promise<readonly Field[]> }>(FIELD_SAMPLES_MAX);

  constructor(private readonly log: Log) {}

  onModuleDestroy(): Promise<void> {
    return this.#threads.close();
  }

  async statisticsOf({ topic }: StreamRow, extents: readonly Extent[], itemsPerSecond: number): Promise<Statistics> {
    const sampled = extents.slice(0, FOR_STATISTICS.partitions);
    const items = Math.ceil(FOR_STATISTICS.items / sampled.length);
    const parts = await Promise.all(sampled.map((extent, partition) => this.#newest(topic, partition, extent, items)));
    return this.#inThread((summaries) => summaries.statistics(parts.flat(), itemsPerSecond));
  }

  /** The fields of a stream's newest items. All who ask before the next item comes share one sample. */
  async fieldsOf({ topic }: StreamRow): Promise<readonly Field[]> {
    const extent = await this.log.extent({ topic, partition: 0 });
    const key = `${topic} ${extent.start} ${extent.end}`;
    const sample = this.#fieldSamples.get(key, () => ({}));
    try {
      return await (sample.fields ??= this.#sampleFields(topic, extent));
    } catch (error) {
      sample.fields = undefined;
      throw error;
    }
  }

  /** The units that the newest record declares, in the first partition where that record can be read. */
  async unitsOf({ name, topic, settings }: StreamRow): Promise<UnitDeclaration[]> {
    for (let partition = 0; partition < settings.partitions; partition++) {
      const records = await this.#newest(topic, partition, await this.log.extent({ topic, partition }), 1);
      const units = records.length > 0 && (await this.#inThread((summaries) => summaries.units(records[0], name)));
      if (units) return units;
    }
    return [];
  }

  async #sampleFields(topic: string, extent: Extent): Promise<readonly Field[]> {
    const records = await this.#newest(topic, 0, extent, ITEMS_FOR_FIELDS);
    return records.length === 0 ? [] : this.#inThread((summaries) => summaries.fields(records));
  }

  async #newest(
    topic: string,
    partition: number,
    { start, end }: Extent,
    items: number,
  ): Promise<readonly LogRecord[]> {
    if (start === end) return [];
    const { records } = await this.log.read({ topic, partition }, Math.max(start, end - items));
    return records;
  }

  #inThread<Result>(work: (summaries: Remote<Summaries>) => Promise<Result>): Promise<Result> {
    return this.#threads.use('sampling', ({ api }) => work(api));
  }
}
