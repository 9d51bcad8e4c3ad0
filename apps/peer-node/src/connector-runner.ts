import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { openConnector, SENDING_GRACE_MS, type Connector, type Surroundings } from '#connectors';
import type { ConnectorReport, ConnectorSpec } from '#control';
import type { DesiredConnector } from './assignments.service.js';
import { Runner } from './runner.js';

/** Someone else's server is tried less often than the hub's own. */
const KIND = { noun: 'connector', retryMs: { first: 500, most: 30_000 } } as const;

export class ConnectorRunner extends Runner {
  #spec: ConnectorSpec;
  #connector: Connector | undefined;
  #reported = '';
  #wantsAll = false;
  /** It has said so, and its report has yet to be taken. */
  #hasNews = false;

  /** `formerEnd` is when its former generation on this peer has stopped. */
  constructor(
    { id, generation, spec }: DesiredConnector,
    private readonly formerEnd: Promise<void> | undefined,
    private readonly surroundings: Surroundings,
    logger: Logger,
    onNews: () => void,
  ) {
    super(KIND, id, generation, logger, onNews);
    this.#spec = spec;
  }

  /** For a later spec of its generation. */
  follow(spec: ConnectorSpec): void {
    if (spec === this.#spec || spec.kind !== 'deliveries') return;
    this.#spec = spec;
    this.#connector?.follow?.(spec);
  }

  repeatProgress(): void {
    this.#reported = '';
    this.#wantsAll = true;
  }

  /** Undefined if it would be the same as the last. */
  takeReport(): ConnectorReport | undefined {
    const [before, report] = [this.#reported, this.#report];
    const deliveries = this.#connector?.takeReports?.(this.#wantsAll) ?? {};
    this.#wantsAll = false;
    this.#hasNews = false;
    this.#reported = JSON.stringify(report);
    return this.#reported === before && Object.keys(deliveries).length === 0 ? undefined : { ...report, deliveries };
  }

  get #report(): ConnectorReport {
    return { ...this.standing, tally: this.#connector?.tally };
  }

  protected async work(): Promise<void> {
    // Deliveries let their former generation commit its last sending, which their claim would make it repeat.
    if (this.#spec.kind === 'deliveries')
      await Promise.race([this.formerEnd, setTimeout(2 * SENDING_GRACE_MS, undefined, { ref: false })]);
    if (this.stopped.aborted) return;
    const claim = await this.surroundings.log.claim(this.id, this.generation);
    try {
      this.#connector = openConnector(this.#spec, claim, this.surroundings);
      await this.#connector.run(this.stopped, () => this.#noteHealth());
      this.#noteHealth();
    } finally {
      await claim.release();
    }
  }

  #noteHealth(): void {
    this.noteSuccess();
    if (this.#hasNews || (this.#spec.kind === 'source' && JSON.stringify(this.#report) === this.#reported)) return;
    this.#hasNews = true;
    this.onNews();
  }
}
