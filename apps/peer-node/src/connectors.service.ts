import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { Subject } from 'rxjs';
import { SENDING_GRACE_MS } from '#connectors';
import type { Surroundings } from '#connectors';
import { OptimizerClient, unitsAdmission, type ConnectorSpec, type Orders } from '#control';
import { Log } from '#log';
import { ConnectorRunner } from './connector-runner.js';
import { PeerSettings } from './peer-settings.js';
import { Runners } from './runner.js';

/** So that a peer which takes over many doesn't crowd out the heartbeats. */
const REQUESTS_AT_ONCE = 4;

/** Makes the running sources and deliveries those that the optimizer assigns. They go on by themselves while it is away. */
@Injectable()
export class ConnectorsService {
  /** Fires when one has something to report. */
  readonly news = new Subject<void>();
  readonly #runners = new Runners<ConnectorRunner>();
  readonly #requests = new Semaphore(REQUESTS_AT_ONCE);

  constructor(
    private readonly log: Log,
    private readonly optimizer: OptimizerClient,
    private readonly settings: PeerSettings,
  ) {}

  get runners(): ConnectorRunner[] {
    return this.#runners.all;
  }

  follow(assigned: NonNullable<Orders['connectors']>): void {
    const { folders, schemas, logger } = this.settings;
    const surroundings: Surroundings = {
      log: this.log,
      folders,
      schemas,
      unitsAdmissionOf: (topic) => unitsAdmission(this.optimizer, topic),
    };
    const former = new Map(this.runners.map((runner) => [runner.id, runner]));
    this.#runners.keep(assigned);
    for (const own of assigned.filter(({ id }) => !this.#runners.get(id))) {
      const formerEnd = former.get(own.id)?.finished;
      const fetchSpec = (): Promise<ConnectorSpec | null> => this.#fetchSpec(own.id, formerEnd);
      this.#runners.start(new ConnectorRunner(own, fetchSpec, surroundings, logger, () => this.news.next()));
    }
  }

  close(): Promise<void> {
    return this.#runners.close();
  }

  /** Deliveries first let their former generation commit its last sending, which their claim would make it repeat. */
  async #fetchSpec(id: string, formerEnd: Promise<void> | undefined): Promise<ConnectorSpec | null> {
    const spec = await this.#requests.runExclusive(() => this.optimizer.ask('connector', { id }));
    if (spec?.kind === 'deliveries')
      await Promise.race([formerEnd, setTimeout(2 * SENDING_GRACE_MS, undefined, { ref: false })]);
    return spec;
  }
}
