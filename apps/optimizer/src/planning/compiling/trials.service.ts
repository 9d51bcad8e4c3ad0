import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { needOf } from '#containment';
import { datasetsOf, pluginsOf, type Query } from '#plan';
import { UNTRIED, type PluginTrial } from '#planner';
import { Sandbox } from '#sandbox';
import { OptimizerSettings } from '../../common/index.js';
import { costsOf, loadPackage, Metastore, PreparationService } from '../../store/index.js';
import type { Snapshot, StreamRow } from '../../store/index.js';
import { hasTopology } from '../routing/situations.js';
import { StatisticsService } from '../statistics/statistics.service.js';

/** A trial's limits are short, since a user is waiting for the answer. */
const SECONDS_PER_ITEM = 1;
const TRIAL_MS_MAX = 4000;

/** Measures what a query's plugins cost and yield, on a sample of its stream. */
@Injectable()
export class TrialsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly statistics: StatisticsService,
    private readonly preparations: PreparationService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Returns undefined for a query without plugins. It runs users' code, so don't call it under the lock. */
  async of(query: Query, stream: StreamRow, snapshot: Snapshot): Promise<PluginTrial | undefined> {
    const hashes = pluginsOf([query]);
    if (hashes.length === 0) return undefined;
    if (!hasTopology(snapshot) || datasetsOf(query).length > 0) return UNTRIED;
    const sampled = await this.preparations.run((preparation) =>
      this.statistics.prepared(snapshot, stream, preparation),
    );
    const costs = costsOf(sampled, stream);
    const sandbox = new Sandbox({ ...this.settings.sandbox, workers: 1, seconds: SECONDS_PER_ITEM });
    for (const hash of hashes) {
      const packed = await loadPackage(hash, this.metastore.rows);
      if (packed !== null) await sandbox.loadStored(packed);
    }
    // A plugin that fails here counts as slow. If it is broken, its subscriber hears of that when it runs.
    const slow = { seconds: SECONDS_PER_ITEM };
    const trying = costs.tryOut(query, needOf(query), sandbox.host()).catch(() => slow);
    const trial = await Promise.race([trying, setTimeout(TRIAL_MS_MAX, slow, { ref: false })]);
    sandbox.unload([], 0);
    void trying.then(() => sandbox.close());
    return trial;
  }
}
