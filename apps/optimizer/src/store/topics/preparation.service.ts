import { Injectable } from '@nestjs/common';
import { Refusal } from '#control';
import { Log } from '#log';
import { Metastore } from '../metastore.js';
import type { Snapshot } from '../snapshot/snapshot.js';
import { Preparation, Unprepared, type StreamState } from './preparation.js';
import { TopicsService } from './topics.service.js';

/** A request takes up to four attempts, and more only if other requests change its plan each time. */
const ATTEMPTS_MAX = 32;

/**
 * Runs the changes that need the log, which can't be called under the metastore's lock. An attempt ends as soon as it
 * lacks something. That thing is fetched or created without the lock, and the next attempt starts over.
 */
@Injectable()
export class PreparationService {
  /** The state of each stream that requests are working on, by its topic. */
  readonly #streamStates = new Map<string, StreamState>();

  constructor(
    private readonly metastore: Metastore,
    private readonly topics: TopicsService,
    private readonly log: Log,
  ) {}

  /** Runs each attempt under the metastore's lock. */
  exclusively<Result>(attempt: (snapshot: Snapshot, preparation: Preparation) => Promise<Result>): Promise<Result> {
    return this.run((preparation) => this.metastore.exclusively((snapshot) => attempt(snapshot, preparation)));
  }

  /** Runs attempts that take the lock in their own way, or need none. */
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
