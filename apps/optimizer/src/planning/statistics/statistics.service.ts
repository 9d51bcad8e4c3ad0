import { Injectable } from '@nestjs/common';
import type { Caller, StatisticsInfo } from '#control';
import { Log } from '#log';
import { CostModel, hasDrifted, type Statistics } from '#planner';
import { findOwned, findStream, viewOf } from '../../access/index.js';
import { OptimizerSettings } from '../../common/index.js';
import { costsOf, extentsOf, Metastore, PreparationService, StatisticsRow, UNKNOWN_RATE } from '../../store/index.js';
import type { Preparation, Snapshot, StreamRow } from '../../store/index.js';
import { RoutingService } from '../routing/routing.service.js';
import { hasTopology } from '../routing/situations.js';
import { RateGauge } from './rate-gauge.js';
import { SamplingService } from './sampling.service.js';

const SAMPLING_MS = 5000;
/** A live sample with fewer items than this doesn't replace a larger one. */
const LIVE_SAMPLE_ITEMS_MIN = 500;

/** Keeps the cost model in step with the streams, as long as links or capacities give the planner any choice. */
@Injectable()
export class StatisticsService {
  #gauges = new Map<string, RateGauge>();
  #nextSamplingMs = 0;

  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly routing: RoutingService,
    private readonly sampling: SamplingService,
    private readonly log: Log,
    private readonly settings: OptimizerSettings,
  ) {}

  async get(name: string, caller: Caller): Promise<StatisticsInfo> {
    const snapshot = viewOf(await this.metastore.snapshot(), caller);
    const { costs, isFixed = false } = snapshot.statistics.get(name) ?? {};
    const stream = findStream(name, snapshot);
    const { itemsPerSecond, bytesPerItem, itemsSeen, histograms } =
      costs?.statistics ?? (await this.sampling.statisticsOf(stream, await extentsOf(this.log, stream), UNKNOWN_RATE));
    return {
      itemsPerSecond,
      bytesPerItem,
      itemsSeen,
      live: !isFixed,
      histograms: histograms.map(({ path, bounds }) => ({ path, bounds })),
    };
  }

  async put(name: string, statistics: Statistics, isFixed: boolean, caller: Caller): Promise<StatisticsInfo> {
    await this.preparations.exclusively((snapshot, preparation) =>
      this.#adopt(snapshot, preparation, findOwned(name, snapshot, caller), statistics, isFixed),
    );
    return this.get(name, caller);
  }

  /** The snapshot to plan with. If the stream has no statistics yet, it gets some from a sample of its items. */
  prepared(snapshot: Snapshot, stream: StreamRow, preparation: Preparation): Snapshot {
    if (!hasTopology(snapshot) || snapshot.statistics.has(stream.name)) return snapshot;
    const [extents] = preparation.extentsOf([stream]);
    const costs = preparation.fetched(
      `costs of ${stream.topic}`,
      async () => new CostModel(await this.sampling.statisticsOf(stream, extents, UNKNOWN_RATE)),
    );
    return { ...snapshot, statistics: new Map(snapshot.statistics).set(stream.name, { costs, isFixed: false }) };
  }

  /** Samples the streams, and replans those that have drifted. */
  async watch(): Promise<void> {
    const snapshot = await this.metastore.snapshot();
    if (!hasTopology(snapshot) || Date.now() < this.#nextSamplingMs) return;
    this.#nextSamplingMs = Date.now() + SAMPLING_MS;
    const streams = [...snapshot.streams.values()].filter(({ name }) => !snapshot.statistics.get(name)?.isFixed);
    this.#gauges = new Map(streams.map(({ topic }) => [topic, this.#gauges.get(topic) ?? new RateGauge()]));
    // A site that is down must not keep the others' streams from being sampled.
    const outcomes = await Promise.allSettled(streams.map((stream) => this.#watchStream(snapshot, stream)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }

  async #watchStream(snapshot: Snapshot, stream: StreamRow): Promise<void> {
    const known = snapshot.statistics.get(stream.name)?.costs.statistics;
    if (known?.itemsPerSecond === 0) return;
    const now = await this.#observe(stream, costsOf(snapshot, stream).statistics, known !== undefined);
    if (!now || (known && !hasDrifted(known, now))) return;
    await this.preparations.exclusively(async (current, preparation) => {
      const same = current.streams.get(stream.name);
      if (same?.topic !== stream.topic || current.statistics.get(stream.name) !== snapshot.statistics.get(stream.name))
        return;
      await this.#adopt(current, preparation, same, now, false);
      this.settings.logger.info(
        { stream: stream.name, itemsPerSecond: now.itemsPerSecond },
        'the statistics have drifted',
      );
    });
  }

  /** A stream's present statistics, or undefined if there is no news. An ended stream has the rate 0. */
  async #observe(stream: StreamRow, known: Statistics, isKnown: boolean): Promise<Statistics | undefined> {
    const extents = await extentsOf(this.log, stream);
    if (extents[0].closing)
      return isKnown ? { ...known, itemsPerSecond: 0 } : this.sampling.statisticsOf(stream, extents, 0);
    const items = extents.reduce((sum, { end }) => sum + end, 0);
    const rate = this.#gauges.get(stream.topic)?.measure(items, performance.now());
    if (!rate || (isKnown && rate.periods < 2)) return undefined;
    const live = await this.sampling.statisticsOf(stream, extents, rate.itemsPerSecond);
    return live.itemsSeen < Math.min(known.itemsSeen, LIVE_SAMPLE_ITEMS_MIN)
      ? { ...known, itemsPerSecond: rate.itemsPerSecond }
      : live;
  }

  async #adopt(
    snapshot: Snapshot,
    preparation: Preparation,
    stream: StreamRow,
    definition: Statistics,
    isFixed: boolean,
  ): Promise<void> {
    const statistics = new Map(snapshot.statistics).set(stream.name, { costs: new CostModel(definition), isFixed });
    const routing = await this.routing.replanned({ ...snapshot, statistics }, stream, preparation);
    const change = this.routing.prepare(snapshot, stream, routing, preparation);
    await this.metastore.change(
      (manager) => manager.save(StatisticsRow, { stream: stream.name, definition, isFixed }),
      { statistics },
    );
    await this.routing.apply(await this.metastore.current(), change);
  }
}
