import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { asyncScheduler, catchError, EMPTY, exhaustMap, interval, Subscription, throttleTime } from 'rxjs';
import { NUDGE_PATTERN } from '#control';
import { ResultQuotaService } from './access/result-quota.service.js';
import { TokensService } from './access/tokens.service.js';
import { Metastore } from './store/metastore.js';
import { RetentionService } from './store/retention.service.js';
import { TopicsService } from './store/topics.service.js';
import { PeerRegistry } from './network/peer-registry.js';
import { PlacementService } from './network/placement.service.js';
import { OptimizerSettings } from './optimizer-settings.js';
import { PlansService } from './plans/plans.service.js';
import { RoutingService } from './routing/routing.service.js';
import { StatisticsService } from './routing/statistics.service.js';
import { StallWatcher } from './subscriptions/stall-watcher.js';

const CHORE_MS = 500;
const NUDGE_GAP_MS = 50;

/** What the optimizer does unasked. Each chore has its own timer, so that a slow one holds up no other. */
@Injectable()
export class Housekeeper implements OnApplicationBootstrap, OnModuleDestroy {
  readonly #running = new Subscription();

  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly placement: PlacementService,
    private readonly topics: TopicsService,
    private readonly retention: RetentionService,
    private readonly stalls: StallWatcher,
    private readonly routing: RoutingService,
    private readonly statistics: StatisticsService,
    private readonly plans: PlansService,
    private readonly tokens: TokensService,
    private readonly resultQuota: ResultQuotaService,
    private readonly settings: OptimizerSettings,
  ) {}

  onApplicationBootstrap(): void {
    this.#running.add(interval(CHORE_MS).subscribe(() => this.peers.check()));
    this.#repeat('placing pipelines', () => this.placement.reconcile());
    this.#repeat('deleting topics', () => this.topics.deleteRetired());
    this.#repeat('changing retention', () => this.retention.applyPending());
    this.#repeat('watching for stalls', () => this.stalls.check());
    this.#repeat('removing old flows', () => this.routing.collect());
    this.#repeat('sampling streams', () => this.statistics.watch());
    this.#repeat('undoing unfinished plans', () => this.plans.tidy());
    this.#repeat('expiring tokens', () => this.tokens.expire());
    this.#repeat('metering stored results', () => this.resultQuota.enforce());
    const changes = this.metastore.changes.pipe(
      throttleTime(NUDGE_GAP_MS, asyncScheduler, { leading: true, trailing: true }),
    );
    this.#running.add(
      changes.subscribe(() =>
        this.settings.transport
          .emit(NUDGE_PATTERN, {})
          .pipe(catchError(() => EMPTY))
          .subscribe(),
      ),
    );
  }

  onModuleDestroy(): void {
    this.#running.unsubscribe();
  }

  #repeat(name: string, chore: () => Promise<void>): void {
    const attempt = (): Promise<void> =>
      chore().catch((error: Error) => {
        if (!this.#running.closed) this.settings.logger.warn({ reason: error.message }, `${name} failed`);
      });
    this.#running.add(interval(CHORE_MS).pipe(exhaustMap(attempt)).subscribe());
  }
}
