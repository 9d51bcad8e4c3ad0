import { setTimeout } from 'node:timers/promises';
import type { Batch } from '#batch';
import { schemaOfDtd, type Part } from '#formats';
import type { Strategy } from '#plan';
import type { Progress } from '#records';
import { HubError, route, type HubClient } from '../client/hub-client.js';
import { getNetwork, type NetworkState } from '../client/network.js';
import { endStream, sendItems } from '../client/send-items.js';
import { followResults, postQuery } from '../client/subscriptions.js';
import { CommandError, EXIT } from '../exit.js';
import { readFiles } from '../input-files.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { warn } from '../terminal/report.js';
import type { Scenario, ScenarioQuery, ScenarioStream } from './read-scenario.js';
import { setStage, type StageOptions } from './stage.js';

const LOAD_SAMPLE_MS = 1000;
const SETTLE = { pollMs: 50, mostMs: 120_000 };

/** Takes one query's results. */
export interface ResultTaker {
  take(results: Batch): Promise<void>;
  close?(): Promise<void>;
}

export interface PlayOptions extends StageOptions {
  readonly strategy: Strategy;
  /** Seconds after which the streams end. */
  readonly duration?: number;
  /** Ends the streams early. */
  readonly stop: AbortSignal;
  readonly takerFor?: (query: ScenarioQuery) => Promise<ResultTaker> | ResultTaker;
}

export interface QueryOutcome {
  readonly id: string;
  readonly status: 'installed' | 'rejected';
  readonly reason?: string;
  readonly reused: boolean;
  readonly registrationMs: number;
  results?: number;
}

export interface Outcome {
  readonly queries: readonly QueryOutcome[];
  /** The network before the first query, each second after that, and at the end. */
  readonly moments: readonly { readonly seconds: number; readonly network: NetworkState }[];
}

async function* partsOf({ name, files, dtd, isCyclic }: ScenarioStream, once: boolean): AsyncGenerator<Part> {
  const schema = dtd === undefined ? undefined : schemaOfDtd(dtd, name);
  do yield* readFiles(files, name, schema);
  while (isCyclic && !once);
}

function reportEnd({ stem }: ScenarioQuery, { warnings, failure, rejected }: Progress): void {
  for (const warning of warnings) warn(`query ${stem}: ${warning}`);
  if (failure !== undefined) throw new CommandError(`The query ${stem} has failed: ${failure}`);
  if (rejected > 0) process.exitCode = EXIT.rejected;
}

/** One playing of a scenario on a hub. */
class Performance {
  readonly #queries: QueryOutcome[] = [];
  readonly #moments: Outcome['moments'][number][] = [];
  readonly #running: Promise<unknown>[] = [];
  readonly #over = new AbortController();
  readonly #startMs = performance.now();

  constructor(
    private readonly hub: HubClient,
    private readonly scenario: Scenario,
    private readonly options: PlayOptions,
    private readonly undo: Lifecycle,
  ) {}

  async run(): Promise<Outcome> {
    const { once, duration } = this.options;
    const { queries, streams } = this.scenario;
    const firstLate = once ? -1 : queries.findIndex(({ delaySeconds }) => delaySeconds > 0);
    const late = firstLate < 0 ? [] : queries.slice(firstLate);
    await this.#noteMoment();
    for (const query of queries.slice(0, queries.length - late.length)) await this.#register(query);
    await this.#until(({ running, starting }) => running && starting === 0);

    if (duration !== undefined) void this.#pause(1000 * duration).then(() => this.#over.abort());
    for (const stream of streams) this.#keep(this.#publish(stream));
    const watching = this.#watchLoad();
    try {
      for (const query of late) await this.#pause(1000 * query.delaySeconds).then(() => this.#register(query));
      await Promise.all(this.#running);
    } finally {
      this.#over.abort();
      await watching;
    }
    // The peers' counts trail the results by a heartbeat.
    await this.#until(({ unfinished }) => unfinished === 0);
    await this.#noteMoment();
    return { queries: this.#queries, moments: this.#moments };
  }

  async #register(query: ScenarioQuery): Promise<void> {
    const startMs = performance.now();
    const common = (): Pick<QueryOutcome, 'registrationMs'> => ({
      registrationMs: Number((performance.now() - startMs).toFixed(1)),
    });
    try {
      const request = { peer: query.peer, strategy: this.options.strategy };
      const { id, reused } = await postQuery<{ id: string; reused: boolean }>(
        this.hub,
        '/v1/subscriptions',
        query,
        request,
      );
      const outcome: QueryOutcome = { id: query.stem, status: 'installed', reused, ...common() };
      this.undo.onStop(() => this.hub.send('DELETE', route`/v1/subscriptions/${id}`));
      this.#queries.push(outcome);
      this.#keep(this.#follow(query, id, outcome));
    } catch (error) {
      if (!(error instanceof HubError) || error.problem.status !== 409) throw error;
      this.#queries.push({ id: query.stem, status: 'rejected', reason: error.message, reused: false, ...common() });
    }
  }

  async #follow(query: ScenarioQuery, id: string, outcome: QueryOutcome): Promise<void> {
    const taker = await this.options.takerFor?.(query);
    const last = await followResults(this.hub, id, 0, async (results) => taker?.take(results)).finally(() =>
      taker?.close?.(),
    );
    outcome.results = last.emitted;
    reportEnd(query, last);
  }

  async #publish(stream: ScenarioStream): Promise<void> {
    const { once = false, stop } = this.options;
    const pace = { rate: once ? undefined : stream.rate, signal: AbortSignal.any([stop, this.#over.signal]) };
    await sendItems(this.hub, stream.name, partsOf(stream, once), pace);
    await endStream(this.hub, stream.name);
  }

  /** A failure ends the waits, and is thrown when the work is awaited. */
  #keep(work: Promise<void>): void {
    work.catch(() => this.#over.abort());
    this.#running.push(work);
  }

  async #watchLoad(): Promise<void> {
    while (await this.#pause(LOAD_SAMPLE_MS)) await this.#noteMoment().catch(() => undefined);
  }

  /** Returns false if the playing ended first. */
  #pause(ms: number): Promise<boolean> {
    return setTimeout(ms, true, { signal: AbortSignal.any([this.options.stop, this.#over.signal]) }).catch(() => false);
  }

  async #noteMoment(): Promise<void> {
    const network = await getNetwork(this.hub);
    this.#moments.push({ seconds: (performance.now() - this.#startMs) / 1000, network });
  }

  async #until(holds: (pipeline: NetworkState['pipelines'][number]) => boolean): Promise<void> {
    const names = new Set(this.scenario.streams.map(({ name }) => name));
    for (const deadline = Date.now() + SETTLE.mostMs; ; await setTimeout(SETTLE.pollMs)) {
      const late = (await getNetwork(this.hub)).pipelines.find(
        (pipeline) => names.has(pipeline.stream) && !holds(pipeline),
      );
      if (!late) return;
      if (Date.now() > deadline)
        throw new CommandError(`The peer "${late.peer}" does not get on with "${late.stream}". See /v1/network.`);
    }
  }
}

/** Sets a scenario up and plays it until its streams end. Stopping `undo` removes it from the hub. */
export async function play(
  hub: HubClient,
  scenario: Scenario,
  options: PlayOptions,
  undo: Lifecycle,
): Promise<Outcome> {
  await setStage(hub, scenario, options, undo);
  return new Performance(hub, scenario, options, undo).run();
}
