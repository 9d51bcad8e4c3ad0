import { Injectable } from '@nestjs/common';
import {
  OptimizerClient,
  requirePublisher,
  type Caller,
  type ListPage,
  type PageRequest,
  type StreamInfo,
  type StreamRequest,
} from '#control';
import type { Description } from '#formats';
import { Log } from '#log';
import { GatewaySettings } from '../gateway-settings.js';
import { GatewayThreads } from '../gateway-threads.js';
import { AnswerCache } from '../http/answer-cache.js';
import { partitionsOf } from '../stored-items.js';
import type { StreamAnswer } from '../schemas/stream-schemas.js';

const NOTE_MS_MAX = 2000;

/** Manages streams through the optimizer, and completes its answers with the counts from the log. */
@Injectable()
export class GatewayStreamsService {
  readonly cache: AnswerCache<StreamInfo>;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly settings: GatewaySettings,
    private readonly threads: GatewayThreads,
  ) {
    this.cache = new AnswerCache((name, caller) => optimizer.ask('getStream', { caller, name }));
  }

  async put(name: string, settings: StreamRequest, caller: Caller): Promise<{ stream: StreamAnswer; isNew: boolean }> {
    const { stream, isNew, hiddenViews } = await this.optimizer.ask('putStream', { caller, name, settings });
    return { stream: { ...(await this.#answer(this.cache.set(name, stream))), hiddenViews }, isNew };
  }

  async get(name: string, caller: Caller): Promise<StreamAnswer> {
    return this.#answer(await this.cache.renew(name, caller));
  }

  async list(page: PageRequest, caller: Caller): Promise<ListPage<StreamAnswer>> {
    const { items, next } = await this.optimizer.ask('listStreams', { caller, ...page });
    return { items: await Promise.all(items.map((stream) => this.#answer(stream))), next };
  }

  async delete(name: string, caller: Caller): Promise<void> {
    await this.optimizer.ask('deleteStream', { caller, name });
    this.cache.forget(name);
  }

  /** Puts a stream's end into the audit log. While the optimizer is away, only the gateway's log says who ended it. */
  async noteEnd(name: string, caller: Caller): Promise<void> {
    await this.optimizer
      .ask('noteStreamEnd', { caller, name }, NOTE_MS_MAX)
      .catch(() =>
        this.settings.logger.error({ stream: name, owner: caller.owner }, "a stream's end is not in the audit log"),
      );
  }

  async describe(name: string, caller: Caller, signal: AbortSignal): Promise<Description> {
    const stream = await this.optimizer.ask('getReadableStream', { caller, name });
    return this.threads.run('bulk', caller, (api, job) => api.describeStream(job, stream, signal));
  }

  /** Returns a stream that the caller may publish to. Once the stream is cached, this needs no optimizer. */
  writable(name: string, caller: Caller): Promise<StreamInfo> {
    requirePublisher(caller, name);
    return this.cache.get(name, caller);
  }

  async #answer({ topic, ...stream }: StreamInfo): Promise<StreamAnswer> {
    const extents = await Promise.all(partitionsOf({ topic, ...stream }).map((part) => this.log.extent(part)));
    const accepted = extents.reduce((sum, { end }) => sum + end, 0);
    return {
      ...stream,
      accepted,
      stored: extents.reduce((count, { start }) => count - start, accepted),
      ended: extents[0].closing !== undefined,
    };
  }
}
