import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { exhaustMap, takeWhile, timer, type Subscription } from 'rxjs';
import { OPERATOR, OptimizerClient, Refusal, type Caller, type PipelineInfo } from '#control';
import { Log } from '#log';
import type { NetworkAnswer } from '../schemas/network-schemas.js';

/** Health checks and scrapes of metrics wait only this long for the optimizer. */
export const PROBE_TIMEOUT_MS = 2000;
const PEER_POLL_MS = 250;

export interface NetworkStatus {
  readonly answer: NetworkAnswer;
  /** The topics of the streams that the caller may read. */
  readonly topics: readonly string[];
}

@Injectable()
export class NetworkStatusService implements OnApplicationBootstrap, OnModuleDestroy {
  #hasReachedPeer = false;
  #peerPolling: Subscription | undefined;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
  ) {}

  /** Looks for a peer from the start, since the first health check may come when the optimizer is away again. */
  onApplicationBootstrap(): void {
    this.#peerPolling = timer(0, PEER_POLL_MS)
      .pipe(
        takeWhile(() => !this.#hasReachedPeer),
        exhaustMap(() => this.#lookForPeer().catch(() => undefined)),
      )
      .subscribe();
  }

  onModuleDestroy(): void {
    this.#peerPolling?.unsubscribe();
  }

  async describe(caller: Caller): Promise<NetworkStatus> {
    const { pipelines, topics, ...rest } = await this.optimizer.ask('network', { caller }, PROBE_TIMEOUT_MS);
    const withLag = await Promise.all(pipelines.map((pipeline) => this.#withLag(pipeline)));
    return { answer: { ...rest, pipelines: withLag }, topics };
  }

  /** Once the optimizer and a peer have been reached, only the log matters: items and results flow without them. */
  async checkHealth(): Promise<void> {
    await this.log.ping();
    if (!this.#hasReachedPeer) await this.#lookForPeer();
    if (!this.#hasReachedPeer) throw new Refusal(503, 'No peer is up yet.');
  }

  async #lookForPeer(): Promise<void> {
    const { peers } = await this.optimizer.ask('network', { caller: OPERATOR }, PROBE_TIMEOUT_MS);
    this.#hasReachedPeer ||= peers.some(({ state }) => state === 'up');
  }

  async #withLag(info: PipelineInfo): Promise<NetworkAnswer['pipelines'][number]> {
    const { source, position, isRunning, ...pipeline } = info;
    const { partition } = pipeline;
    const lag =
      position === undefined || partition === null
        ? 0
        : (await this.log.extent({ topic: source, partition })).end - position;
    return { ...pipeline, running: isRunning, lag: Math.max(0, lag) };
  }
}
