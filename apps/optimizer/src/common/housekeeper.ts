import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { exhaustMap, interval, Subscription, type Observable } from 'rxjs';
import { OptimizerSettings } from './optimizer-settings.js';

const CHORE_MS = 500;

/**
 * Runs a module's background work from the optimizer's start until that module is destroyed. Each module provides a
 * housekeeper of its own, so its chores stop before the lower modules that they use.
 */
@Injectable()
export class Housekeeper implements OnApplicationBootstrap, OnModuleDestroy {
  readonly #work: Observable<unknown>[] = [];
  readonly #running = new Subscription();

  constructor(private readonly settings: OptimizerSettings) {}

  run(work: Observable<unknown>): void {
    this.#work.push(work);
  }

  /** Each chore has a timer of its own, so that a slow one holds up no other. A failure is logged under `name`. */
  repeat(name: string, chore: () => Promise<void>): void {
    const attempt = (): Promise<void> =>
      chore().catch((error: Error) => {
        if (!this.#running.closed) this.settings.logger.warn({ reason: error.message }, `${name} failed`);
      });
    this.run(interval(CHORE_MS).pipe(exhaustMap(attempt)));
  }

  onApplicationBootstrap(): void {
    for (const work of this.#work) this.#running.add(work.subscribe());
  }

  onModuleDestroy(): void {
    this.#running.unsubscribe();
  }
}
