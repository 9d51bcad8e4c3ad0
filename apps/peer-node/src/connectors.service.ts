import { Injectable } from '@nestjs/common';
import { Subject } from 'rxjs';
import type { Surroundings } from '#connectors';
import { OptimizerClient, unitsAdmission } from '#control';
import { Log } from '#log';
import { AssignmentsService, type DesiredConnector } from './assignments.service.js';
import { ConnectorRunner } from './connector-runner.js';
import { PeerSettings } from './peer-settings.js';
import { Runners } from './runner.js';

/** Makes the running sources and deliveries those that the optimizer assigns. They go on by themselves while it is away. */
@Injectable()
export class ConnectorsService {
  /** Fires when one has something to report. */
  readonly news = new Subject<void>();
  readonly #runners = new Runners<ConnectorRunner>();

  constructor(
    private readonly log: Log,
    private readonly optimizer: OptimizerClient,
    private readonly settings: PeerSettings,
    assignments: AssignmentsService,
  ) {
    assignments.desired.subscribe(({ connectors }) => this.#follow(connectors));
  }

  get runners(): ConnectorRunner[] {
    return this.#runners.all;
  }

  #follow(assigned: readonly DesiredConnector[]): void {
    const { folders, schemas, logger } = this.settings;
    const surroundings: Surroundings = {
      log: this.log,
      folders,
      schemas,
      unitsAdmissionOf: (topic) => unitsAdmission(this.optimizer, topic),
    };
    const former = new Map(this.runners.map((runner) => [runner.id, runner]));
    this.#runners.keep(assigned);
    for (const { id, spec } of assigned) this.#runners.get(id)?.follow(spec);
    for (const own of assigned.filter(({ id }) => !this.#runners.get(id))) {
      const formerEnd = former.get(own.id)?.finished;
      this.#runners.start(new ConnectorRunner(own, formerEnd, surroundings, logger, () => this.news.next()));
    }
  }

  close(): Promise<void> {
    return this.#runners.close();
  }
}
