import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKafka, KafkaBroker, type Tuning } from './kafka.js';
import { Postgres } from './postgres.js';

/** A Kafka broker and a Postgres server, with a key for the hub's secrets and all their files in one folder. */
export class Services {
  readonly kafka: KafkaBroker;
  readonly postgres: Postgres;
  readonly #keyFile: string;

  constructor(
    private readonly folder: string,
    tuning?: Tuning,
  ) {
    this.kafka = new KafkaBroker(folder, 1, tuning);
    this.postgres = new Postgres(folder);
    this.#keyFile = join(folder, 'secret.key');
  }

  get settings(): Record<string, string> {
    return {
      STARGLOBE_KAFKA: this.kafka.address,
      STARGLOBE_DATABASE_URL: this.postgres.url,
      STARGLOBE_SECRET_KEY_FILE: this.#keyFile,
    };
  }

  /** Starts both servers with no data, unless both run already. */
  async start(): Promise<void> {
    if (this.kafka.pid !== undefined && this.postgres.pid !== undefined) return;
    await this.stop();
    mkdirSync(this.folder);
    chmodSync(this.folder, 0o755);
    writeFileSync(this.#keyFile, randomBytes(32).toString('hex'), { mode: 0o600 });
    try {
      await this.postgres.create();
      await createKafka(this.folder);
      await Promise.all([this.kafka.start(), this.postgres.start()]);
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  /** Stops both servers, and deletes their data. */
  async stop(): Promise<void> {
    await Promise.all([this.kafka.stop('SIGKILL'), this.postgres.stop('SIGQUIT')]);
    rmSync(this.folder, { recursive: true, force: true });
  }
}
