import { Injectable } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { Subject } from 'rxjs';
import { OptimizerClient, type ConnectorSpec, type Orders } from '#control';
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
    const surroundings = { log: this.log, folders, schemas };
    this.#runners.keep(assigned);
    for (const own of assigned.filter(({ id }) => !this.#runners.get(id))) {
      const fetchSpec = (): Promise<ConnectorSpec | null> =>
        this.#requests.runExclusive(() => this.optimizer.ask('connector', { id: own.id }));
      this.#runners.start(new ConnectorRunner(own, fetchSpec, surroundings, logger, () => this.news.next()));
    }
  }

  close(): Promise<void> {
    return this.#runners.close();
  }
}
