import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { Log } from '#log';
import { Metastore } from './metastore.js';
import { Preparation, Unprepared, type StreamState } from './preparation.js';
import type { Snapshot } from './snapshot.js';
import { TopicsService } from './topics.service.js';

/** A request takes up to four, and more only if others change its plan each time. */
const ATTEMPTS_MAX = 32;

/**
 * Runs the changes that need the log, which can't be called under the catalogue's lock. An attempt that lacks something
 * ends, that is fetched or created, and the next attempt starts over on the catalogue as it is then.
 */
@Injectable()
export class PreparationService {
  /** By a stream's topic. */
  readonly #streamStates = new Map<string, StreamState>();

  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly log: Log,
  ) {}

  /** Each attempt holds the catalogue. */
  exclusively<Result>(attempt: (snapshot: Snapshot, preparation: Preparation) => Promise<Result>): Promise<Result> {
    return this.run((preparation) => this.metastore.exclusively((snapshot) => attempt(snapshot, preparation)));
  }

  /** For attempts that take the lock in their own way, or need none. */
  async run<Result>(attempt: (preparation: Preparation) => Promise<Result> | Result): Promise<Result> {
    const preparation = new Preparation(this.log, this.topics, this.#streamStates);
    try {
      for (let attempts = 0; attempts < ATTEMPTS_MAX; attempts++) {
        try {
          return await attempt(preparation);
        } catch (error) {
          if (!(error instanceof Unprepared)) throw error;
          await error.prepare();
        }
      }
      throw new Refusal(503, 'Other requests keep changing what this one depends on. Try again.');
    } finally {
      preparation.release();
    }
  }
}
