import { Injectable } from '@nestjs/common';
import type { Caller } from '#control';
import { GatewaySettings } from '../gateway-settings.js';
import { budgetOf } from '../limits/memory-budget.js';
import { FairShares } from './fair-shares.js';
import { HeldBody } from './held-body.js';

/** Keeps the bodies of all uploads together within the gateway's budget. */
@Injectable()
export class HeldBodies {
  readonly #shares: FairShares;

  constructor({ memoryBytes }: GatewaySettings) {
    this.#shares = new FairShares(budgetOf(memoryBytes).uploadBytes);
  }

  /** Counts a body against its owner's share until `use` has ended. */
  async hold<Result>(
    chunks: AsyncIterable<Buffer>,
    { owner = '' }: Caller,
    use: (body: HeldBody) => Promise<Result>,
  ): Promise<Result> {
    const body = new HeldBody(chunks, this.#shares, owner);
    try {
      return await use(body);
    } finally {
      body.close();
    }
  }
}
