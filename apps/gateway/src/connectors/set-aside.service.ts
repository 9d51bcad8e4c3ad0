import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { readSetAside } from '#connectors';
import { OptimizerClient, Refusal, type DeliveryAction, type ListPage } from '#control';
import { Log } from '#log';
import { GatewayThreads } from '../gateway-threads.js';
import type { DeliveryRef } from './delivery-param.js';
import type { SetAsideAnswer } from '../schemas/delivery-schemas.js';

/**
 * Shows an owner the results that a delivery could not send, and passes on what is to be done with them. Owners count a
 * subscription's results from 1, while a delivery goes by positions in the results topic. So the results of a
 * subscription that this one has replaced have the numbers 0 and below.
 */
@Injectable()
export class SetAsideService {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly threads: GatewayThreads,
  ) {}

  /** Lists the results whose number is higher than `after`. */
  async list(
    target: DeliveryRef,
    { after = -Infinity, limit }: { after?: number; limit: number },
    signal: AbortSignal,
  ): Promise<ListPage<SetAsideAnswer>> {
    const place = await this.optimizer.ask('locateDelivery', target);
    const later = (await readSetAside(this.log, place)).filter(({ position }) => position >= place.firstResult + after);
    const page = later.slice(0, limit);
    const positions = page.filter(({ notice }) => !notice).map(({ position }) => position);
    const request = { topic: place.results, layout: place.layout, positions };
    const previews = await this.threads.run('bulk', target.caller, (api, job) =>
      api.readPreviews(job, request, signal),
    );
    const items = page.map(({ position, reason, failedMs, isRetrying, takenBy, notice }) => ({
      result: position + 1 - place.firstResult,
      reason,
      failedAt: new Date(failedMs).toISOString(),
      retrying: isRetrying,
      takenBy: takenBy.length > 0 ? takenBy : undefined,
      heldBack: notice?.count,
      opening: previews.get(position),
    }));
    return { items, next: later.length > limit ? String(items[limit - 1].result) : undefined };
  }

  /** Resends or discards the given results, or by default all that are set aside. Returns their numbers. */
  async settle(target: DeliveryRef, kind: 'resend' | 'discard', results?: readonly number[]): Promise<number[]> {
    const place = await this.optimizer.ask('locateDelivery', target);
    const listed = new Set(
      (await readSetAside(this.log, place)).map(({ position }) => position + 1 - place.firstResult),
    );
    const chosen = [...new Set(results ?? listed)];
    const unlisted = chosen.find((result) => !listed.has(result));
    if (unlisted !== undefined)
      throw new Refusal(409, `Delivery ${target.number} has not set result ${unlisted} aside.`);
    const positions = chosen.map((result) => place.firstResult + result - 1);
    if (positions.length > 0) await this.#order(target, { kind, positions });
    return chosen;
  }

  /** Sets aside the result that the delivery is stuck on, unless it isn't `expected`. Returns its number. */
  async skip(target: DeliveryRef, expected?: number): Promise<number> {
    const { stats, firstResult } = await this.optimizer.ask('locateDelivery', target);
    const position = stats?.retry?.position;
    if (position === undefined) throw new Refusal(409, `Delivery ${target.number} is not stuck on a result.`);
    const result = position + 1 - firstResult;
    if (expected !== undefined && expected !== result)
      throw new Refusal(409, `Delivery ${target.number} is stuck on result ${result}, not on ${expected}.`);
    await this.#order(target, { kind: 'skip', positions: [position] });
    return result;
  }

  retry(target: DeliveryRef): Promise<void> {
    return this.#order(target, { kind: 'retry', positions: [] });
  }

  #order(target: DeliveryRef, action: DeliveryAction): Promise<void> {
    return this.optimizer.ask('orderDelivery', { ...target, id: randomUUID(), action });
  }
}
