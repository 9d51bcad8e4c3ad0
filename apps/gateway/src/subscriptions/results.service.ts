import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Expired, LogUnavailable } from '#common';
import { OptimizerClient, Refusal, type Caller, type SubscriptionInfo } from '#control';
import { OutputError } from '#formats';
import { Log, type Extent, type LogReadResult } from '#log';
import { decodeClosing, encodeClosing, type MemberProgress } from '#records';
import { GatewaySettings } from '../gateway-settings.js';
import { GatewayThreads } from '../gateway-threads.js';
import { whenClientLeft } from '../http/client-left.js';
import { problemOrLog } from '../http/problem.filter.js';
import { startStreaming } from '../http/server-sent-events.js';
import { Metrics } from '../network/metrics.js';
import { FailureWatch } from './failure-watch.js';
import { extentOfOwn, readOwn } from './own-results.js';
import type { ResultEncoding } from './result-encodings.js';
import { ResultFormatter } from './result-formatter.js';

const KEEP_ALIVE_MS = 15_000;
const OUTAGE_RETRY_MS = 1000;

export interface ResultsRequest {
  readonly caller: Caller;
  readonly subscription: SubscriptionInfo;
  /** How many results to leave out. */
  readonly after: number;
  readonly follows: boolean;
  readonly encoding: ResultEncoding;
}

function gone(oldest: number): Refusal {
  return new Refusal(410, `The first ${oldest} results have passed their retention. Ask for those after ${oldest}.`, {
    oldest,
  });
}

/** Sends results to subscribers. Each response reads the log at its own pace, so a slow one slows nobody else. */
@Injectable()
export class ResultsService {
  readonly #failures: FailureWatch;

  constructor(
    private readonly log: Log,
    private readonly metrics: Metrics,
    private readonly settings: GatewaySettings,
    private readonly threads: GatewayThreads,
    optimizer: OptimizerClient,
  ) {
    this.#failures = new FailureWatch(optimizer);
  }

  async send(request: ResultsRequest, reply: FastifyReply): Promise<void> {
    const { caller, subscription, after, follows, encoding } = request;
    const extent = await extentOfOwn(this.log, subscription);
    if (after < extent.start) throw gone(extent.start);
    const response = reply.raw;
    if (response.destroyed) return void reply.hijack();
    const clientLeft = whenClientLeft(reply);
    const upTo = follows && !extent.closing ? undefined : extent;
    const pool = upTo || encoding.holdsBack ? 'bulk' : 'following';
    const formatter = new ResultFormatter(encoding, after, {
      pinThread: () => this.threads.pin(pool, caller),
      readFirstRecord: async () => (await readOwn(this.log, subscription, after, AbortSignal.abort())).records.at(0),
    });
    response.once('close', () => formatter.discard());
    if (!encoding.holdsBack) startStreaming(reply, encoding.mediaType);
    try {
      for await (const bytes of this.#encode(request, upTo, formatter, clientLeft)) {
        if (bytes.length === 0) continue;
        if (!response.headersSent) startStreaming(reply, encoding.mediaType);
        // A fast reader's socket drains at once, so without `setImmediate` its backlog would hold up everybody else.
        if (!response.write(bytes))
          await Promise.all([once(response, 'drain', { signal: clientLeft }), setImmediate()]);
      }
      reply.hijack().raw.end();
    } catch (error) {
      const cause = error instanceof OutputError ? new Refusal(422, error.message) : error;
      if (clientLeft.aborted) reply.hijack();
      else if (response.headersSent) this.#abandon(response, encoding, cause);
      else throw cause;
    } finally {
      formatter.discard();
    }
  }

  /** Whether the last result is sure to come without a wait for publishers. */
  async areFinite({ source, sides, results }: SubscriptionInfo): Promise<boolean> {
    const topics = [results, source, ...sides.map((side) => side.source)];
    const [output, ...inputs] = await Promise.all(topics.map((topic) => this.log.extent({ topic, partition: 0 })));
    return output.closing !== undefined || inputs.every(({ closing }) => closing !== undefined);
  }

  /** Yields the response's bytes: the results within `upTo`, or without it all results until their topic is closed. */
  async *#encode(
    { subscription, after, follows, encoding }: ResultsRequest,
    upTo: Extent | undefined,
    formatter: ResultFormatter,
    clientLeft: AbortSignal,
  ): AsyncGenerator<Buffer> {
    yield encoding.head;
    let position = after;
    let closing = upTo?.closing;
    let isOver = upTo !== undefined && position >= upTo.end;
    while (!clientLeft.aborted && !isOver) {
      let reading: LogReadResult;
      try {
        reading = await this.#read(subscription, position, encoding.quietMs ?? KEEP_ALIVE_MS, clientLeft);
      } catch (error) {
        // The error tells the reader where to go on, so all results before that place must have been sent.
        if (encoding.flushesOnFailure) yield* formatter.close();
        throw error;
      }
      if (reading.records.length === 0) yield encoding.keepAlive;
      for await (const chunk of formatter.format(reading.records)) {
        yield chunk.bytes;
        this.metrics.countDelivered(chunk.position - position);
        position = chunk.position;
      }
      closing = reading.closing ?? closing;
      isOver = reading.closing !== undefined || (upTo !== undefined && position >= upTo.end);
    }
    const failure = closing && follows && !encoding.showsFailures ? decodeClosing(closing).failure : undefined;
    if (failure !== undefined) throw new Refusal(422, `The subscription has failed: ${failure}`);
    if (!clientLeft.aborted) yield* encoding.end ? [encoding.end(closing)] : formatter.close();
  }

  /**
   * Reads the next records, or none after `waitMs` or in an outage of the log. A failed subscription's topic stays
   * open, so after its last result this makes up a closing.
   */
  async #read(
    subscription: SubscriptionInfo,
    position: number,
    waitMs: number,
    clientLeft: AbortSignal,
  ): Promise<LogReadResult> {
    const enough = new AbortController();
    const stop = (): void => enough.abort();
    const timer = setTimeout(stop, waitMs);
    clientLeft.addEventListener('abort', stop);
    let failed: MemberProgress | undefined;
    const stopWatching = this.#failures.watch(subscription.id, (last) => {
      if (position < last.emitted) return;
      failed = last;
      stop();
    });
    try {
      const reading = await readOwn(this.log, subscription, position, enough.signal);
      const isEmpty = reading.records.length === 0 && !reading.closing;
      return failed && isEmpty ? { records: [], closing: encodeClosing(failed) } : reading;
    } catch (error) {
      if (!(error instanceof LogUnavailable))
        throw error instanceof Expired ? gone(error.start - subscription.firstResult) : error;
      return await sleep(OUTAGE_RETRY_MS, { records: [] }, { signal: clientLeft });
    } finally {
      clearTimeout(timer);
      stopWatching();
      clientLeft.removeEventListener('abort', stop);
    }
  }

  #abandon(response: ServerResponse, encoding: ResultEncoding, error: unknown): void {
    const problem = problemOrLog(error, this.settings.logger, 'sending results failed');
    const lastBytes = encoding.failure(problem);
    if (lastBytes) response.end(lastBytes);
    else response.write(`\n# error: ${problem.detail.replace(/\s/g, ' ')}\n`, () => response.destroy());
  }
}
