import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { needOf } from '#containment';
import { datasetsOf, pluginsOf, type Query } from '#plan';
import { UNTRIED, type Trial } from '#planner';
import { Sandbox } from '#sandbox';
import type { StreamRow } from '../store/entities.js';
import { PreparationService } from '../store/preparation.service.js';
import type { Snapshot } from '../store/snapshot.js';
import { OptimizerSettings } from '../optimizer-settings.js';
import { costsOf, hasChoices } from '../routing/situations.js';
import { StatisticsService } from '../routing/statistics.service.js';
import { PluginsService } from './plugins.service.js';

/** Someone is waiting for the answer. */
const SECONDS_PER_ITEM = 1;
const TRIAL_MS_MAX = 4000;

/** Measures what a query's plugins cost and yield, on a sample of its stream. */
@Injectable()
export class TrialsService {
  constructor(
    private readonly plugins: PluginsService,
    private readonly statistics: StatisticsService,
    private readonly preparations: PreparationService,
    private readonly settings: OptimizerSettings,
  ) {}

  /** Undefined for a query without plugins. It runs users' code, so call it without holding the catalogue. */
  async of(query: Query, stream: StreamRow, snapshot: Snapshot): Promise<Trial | undefined> {
    const hashes = pluginsOf([query]);
    if (hashes.length === 0) return undefined;
    if (!hasChoices(snapshot) || datasetsOf(query).length > 0) return UNTRIED;
    const sampled = await this.preparations.run((preparation) =>
      this.statistics.prepared(snapshot, stream, preparation),
    );
    const costs = costsOf(sampled, stream);
    const sandbox = new Sandbox({ ...this.settings.sandbox, workers: 1, seconds: SECONDS_PER_ITEM });
    for (const hash of hashes) {
      const packed = await this.plugins.packageOf(hash);
      if (packed !== null) await sandbox.loadStored(packed);
    }
    // A plugin that is stopped here may only be slow, and its subscriber hears of anything worse.
    const slow = { seconds: SECONDS_PER_ITEM };
    const trying = costs.tryOut(query, needOf(query), sandbox.host()).catch(() => slow);
    const trial = await Promise.race([trying, setTimeout(TRIAL_MS_MAX, slow, { ref: false })]);
    sandbox.unload([], 0);
    void trying.then(() => sandbox.close());
    return trial;
  }
}
