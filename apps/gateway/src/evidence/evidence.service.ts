import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { OptimizerClient, Refusal, type Caller, type QueryChoice } from '#control';
import { MEGABYTE } from '#formats';
import { Log, type LogReader } from '#log';
import { byReference, Thread, ThreadEnded, ThreadPool, type Remote } from '#threads';
import { GatewaySettings } from '../gateway-settings.js';
import { GATEWAY_ERRORS } from '../worker/protocol.js';
import type {
  BacktestAnswer,
  BacktestRequest,
  QueryMembers,
  WhyAnswer,
  WhyRequest,
} from '../schemas/evidence-schemas.js';
import { FairQueue } from './fair-queue.js';
import { EVIDENCE_LIMITS } from '../limits/evidence-limits.js';
import { outOfMemory, type BacktestProgress, type EvidenceWorker, type PackedQuery } from './worker-protocol.js';

type Work<Answer> = (worker: Remote<EvidenceWorker>, packed: PackedQuery) => Promise<Answer>;

class DeadlinePassed extends Refusal {
  constructor() {
    super(422, `This takes more than the limit of ${EVIDENCE_LIMITS.seconds} s.`);
  }
}

function choiceOf({ query, subscription }: QueryMembers): QueryChoice {
  if (query !== undefined && subscription === undefined) return { query };
  if (subscription !== undefined && query === undefined) return { subscription };
  throw new Refusal(400, 'Give either "query" or "subscription".');
}

/** Runs backtests and "why" requests. Each waits in a fair queue, and then gets a worker thread to itself. */
@Injectable()
export class EvidenceService implements OnApplicationShutdown {
  readonly #queue = new FairQueue(EVIDENCE_LIMITS.threads, EVIDENCE_LIMITS.waitingPerOwner);
  readonly #pool: ThreadPool<Thread<EvidenceWorker>>;
  readonly #heapMegabytes: number;

  constructor(
    private readonly optimizer: OptimizerClient,
    log: Log,
    { memoryBytes, sandbox }: GatewaySettings,
  ) {
    const { threads, memoryShare, threadMegabytesMin } = EVIDENCE_LIMITS;
    const heapMegabytes = Math.max(threadMegabytesMin, Math.floor((memoryShare * memoryBytes) / threads / MEGABYTE));
    const settings = { name: 'evidence', heapMegabytes, isBackground: true, errorClasses: GATEWAY_ERRORS };
    this.#heapMegabytes = heapMegabytes;
    this.#pool = new ThreadPool(threads, () => new Thread(settings, log satisfies LogReader, sandbox));
  }

  /** A backtest that reaches its deadline answers with its counts so far. `signal` is aborted if the client leaves. */
  async backtest(request: BacktestRequest, caller: Caller, signal: AbortSignal): Promise<BacktestAnswer> {
    let soFar: BacktestAnswer | undefined;
    const progress = byReference<BacktestProgress>({
      update(answer) {
        soFar = { ...answer, sample: [...(soFar?.sample ?? []), ...answer.sample] };
      },
    });
    try {
      return await this.#run(request, caller, signal, (worker, packed) => worker.backtest(packed, request, progress));
    } catch (error) {
      if (error instanceof DeadlinePassed && soFar) return soFar;
      throw error;
    }
  }

  why(request: WhyRequest, caller: Caller, signal: AbortSignal): Promise<WhyAnswer> {
    return this.#run(request, caller, signal, (worker, packed) => worker.why(packed, request));
  }

  onApplicationShutdown(): Promise<void> {
    return this.#pool.close();
  }

  async #run<Answer>(members: QueryMembers, caller: Caller, signal: AbortSignal, work: Work<Answer>): Promise<Answer> {
    const choice = choiceOf(members);
    return this.#queue.run(caller.owner ?? '', signal, async () => {
      // The query is compiled after the wait, so that it gets the access and the datasets that hold when it runs.
      const packed = await this.#compile(choice, caller);
      signal.throwIfAborted();
      // A unique key gives the request a thread of its own, so that ending the thread fails no other request.
      return this.#pool.use(randomUUID(), (thread) => this.#supervise(thread, signal, work(thread.api, packed)));
    });
  }

  async #compile(choice: QueryChoice, caller: Caller): Promise<PackedQuery> {
    const runnable = await this.optimizer.ask('compile', { caller, choice });
    const stored = await Promise.all(
      runnable.datasets.map(({ kind, label }) => this.optimizer.ask('getDataset', { caller, kind, label })),
    );
    const megabytes = Math.ceil(stored.reduce((sum, { bytes }) => sum + bytes, 0) / MEGABYTE);
    if (megabytes > EVIDENCE_LIMITS.datasetMegabytes)
      throw new Refusal(
        422,
        `The query's catalogues and regions have ${megabytes} MB, and a gateway loads at most ${EVIDENCE_LIMITS.datasetMegabytes} MB. Subscribe with "from": "start" instead.`,
      );
    const packages = await Promise.all(runnable.plugins.map((hash) => this.optimizer.ask('pluginPackage', { hash })));
    return { runnable, packages: packages.filter((stored) => stored !== null) };
  }

  /** Waits for a thread's answer, and ends the thread at the deadline or when the client leaves. */
  async #supervise<Answer>(
    thread: Thread<EvidenceWorker>,
    signal: AbortSignal,
    answer: Promise<Answer>,
  ): Promise<Answer> {
    let isLate = false;
    const deadline = setTimeout(() => {
      isLate = true;
      void thread.end('its time was up');
    }, 1000 * EVIDENCE_LIMITS.seconds);
    const listener = addAbortListener(signal, () => void thread.end('its client has left'));
    try {
      return await answer;
    } catch (error) {
      if (!(error instanceof ThreadEnded)) throw error;
      if (isLate) throw new DeadlinePassed();
      if (error.isOutOfMemory) throw outOfMemory(this.#heapMegabytes);
      throw new Refusal(422, `The query's thread has ended: ${error.message}.`);
    } finally {
      clearTimeout(deadline);
      listener[Symbol.dispose]();
    }
  }
}
