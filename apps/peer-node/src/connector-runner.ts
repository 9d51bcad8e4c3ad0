import type { Logger } from 'pino';
import { openConnector, type Connector, type Surroundings } from '#connectors';
import type { ConnectorReport, ConnectorSpec } from '#control';
import { Runner } from './runner.js';

/** Someone else's server is tried less often than the hub's own. */
const KIND = { noun: 'connector', retryMs: { first: 500, most: 30_000 } } as const;

export class ConnectorRunner extends Runner {
  #spec: ConnectorSpec | null | undefined;
  #connector: Connector | undefined;
  #reported = '';
  /** It has said so, and its report has yet to be taken. */
  #hasNews = false;

  /** `fetchSpec` gives null for a connector that has been removed. */
  constructor(
    { id, generation }: Pick<Runner, 'id' | 'generation'>,
    private readonly fetchSpec: () => Promise<ConnectorSpec | null>,
    private readonly surroundings: Surroundings,
    logger: Logger,
    onNews: () => void,
  ) {
    super(KIND, id, generation, logger, onNews);
  }

  repeatProgress(): void {
    this.#reported = '';
  }

  /** Undefined if it would be the same as the last. */
  takeReport(): ConnectorReport | undefined {
    const [before, report] = [this.#reported, this.#report];
    this.#hasNews = false;
    this.#reported = JSON.stringify(report);
    return this.#reported === before ? undefined : report;
  }

  get #report(): ConnectorReport {
    return { ...this.standing, tally: this.#connector?.tally };
  }

  protected async work(): Promise<void> {
    const spec = (this.#spec ??= await this.#fetchCurrentSpec());
    if (!spec || this.stopped.aborted) return;
    const claim = await this.surroundings.log.claim(this.id, this.generation);
    try {
      this.#connector = openConnector(spec, claim, this.surroundings);
      await this.#connector.run(this.stopped, () => this.#noteHealth());
      this.#noteHealth();
    } finally {
      await claim.release();
    }
  }

  /** With a former leader's list of deliveries, it would drop the positions of those that have joined since. */
  async #fetchCurrentSpec(): Promise<ConnectorSpec | null> {
    const spec = await this.fetchSpec();
    if (spec?.kind === 'deliveries' && spec.generation < this.generation)
      throw new Error('an optimizer has answered from an older catalogue');
    return spec;
  }

  #noteHealth(): void {
    this.noteSuccess();
    if (this.#hasNews || JSON.stringify(this.#report) === this.#reported) return;
    this.#hasNews = true;
    this.onNews();
  }
}
