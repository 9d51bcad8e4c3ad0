import type { Batch } from '#batch';
import { pause, pollUntil } from '#common';
import type { PlanOperator } from '#control';
import { declaredSchemaOf, type ParsedPart } from '#formats';
import type { ResultLayout, Strategy } from '#plan';
import type { MemberProgress } from '#records';
import type { NetworkAnswer } from '../../../gateway/src/schemas/network-schemas.js';
import type { SubscriptionAnswer } from '../../../gateway/src/schemas/subscription-schemas.js';
import { HubRefusal, ignoreAbsence, route, type HubClient } from '../client/hub-client.js';
import { getNetwork } from '../client/network.js';
import { installPlan, type PlanFile } from '../client/plans.js';
import { endStream, sendItems } from '../client/send-items.js';
import { followResults, postSubscription } from '../client/subscriptions.js';
import { CommandError, EXIT } from '../exit.js';
import { readFiles } from '../files/input-files.js';
import type { Lifecycle } from '../roles/lifecycle.js';
import { warn } from '../terminal/report.js';
import type { Scenario, ScenarioQuery, ScenarioStream } from './read-scenario.js';
import { setUpScenario, type SetUpOptions } from './set-up.js';

const LOAD_SAMPLE_MS = 1000;
const PIPELINE_POLLING = { everyMs: 50, timeoutMs: 120_000 };

type PipelineInfo = NetworkAnswer['pipelines'][number];

/** Receives one query's results. */
export interface ResultReceiver {
  take(results: Batch): Promise<void>;
  close?(): Promise<void>;
}

export interface PlayOptions extends SetUpOptions {
  readonly strategy: Strategy;
  /** The seconds after which the streams end. */
  readonly duration?: number;
  /** This signal ends the streams early. */
  readonly stop: AbortSignal;
  readonly receiverFor?: (id: string, layout: ResultLayout) => Promise<ResultReceiver> | ResultReceiver;
}

export interface QueryOutcome {
  readonly id: string;
  readonly status: 'installed' | 'rejected';
  readonly reason?: string;
  readonly reused: boolean;
  readonly registrationMs: number;
  results?: number;
}

export interface ScenarioOutcome {
  readonly queries: readonly QueryOutcome[];
  /** The network before the first query, each second after that, and at the end. */
  readonly snapshots: readonly { readonly seconds: number; readonly network: NetworkAnswer }[];
}

async function* partsOf({ name, files, dtd, isCyclic }: ScenarioStream, once: boolean): AsyncGenerator<ParsedPart> {
  const schema = declaredSchemaOf({ name, schema: dtd }, name);
  do yield* readFiles(files, name, { schema });
  while (isCyclic && !once);
}

function reportEnd(what: string, { warnings, failure, rejected }: MemberProgress): void {
  for (const warning of warnings) warn(`${what}: ${warning}`);
  if (failure !== undefined) throw new CommandError(`The ${what} has failed: ${failure}`);
  if (rejected > 0) process.exitCode = EXIT.rejected;
}

/** One run of a scenario on a hub that has been set up for it. */
class ScenarioRun {
  readonly #queries: QueryOutcome[] = [];
  readonly #snapshots: ScenarioOutcome['snapshots'][number][] = [];
  readonly #running: Promise<unknown>[] = [];
  readonly #inner: PlanOperator[] = [];
  readonly #over = new AbortController();
  readonly #startMs = performance.now();

  constructor(
    private readonly hub: HubClient,
    private readonly scenario: Scenario,
    private readonly options: PlayOptions,
    private readonly undo: Lifecycle,
  ) {}

  async run(): Promise<ScenarioOutcome> {
    const { once, duration } = this.options;
    const { queries, plans, streams } = this.scenario;
    const firstLate = once ? -1 : queries.findIndex(({ delaySeconds }) => delaySeconds > 0);
    const late = firstLate < 0 ? [] : queries.slice(firstLate);
    await this.#takeSnapshot();
    for (const plan of plans) await this.#installPlan(plan);
    for (const query of queries.slice(0, queries.length - late.length)) await this.#register(query);
    await this.#awaitPipelines(({ running, starting }) => running && starting === 0);

    if (duration !== undefined) void this.#pause(1000 * duration).then(() => this.#over.abort());
    for (const stream of streams) this.#track(this.#publish(stream));
    const watching = this.#watchLoad();
    try {
      for (const query of late) await this.#pause(1000 * query.delaySeconds).then(() => this.#register(query));
      await Promise.all(this.#running);
    } finally {
      this.#over.abort();
      await watching;
    }
    // The peers' counts trail the results by a heartbeat.
    await this.#awaitPipelines(({ unfinished }) => unfinished === 0);
    await this.#reportInner();
    await this.#takeSnapshot();
    return { queries: this.#queries, snapshots: this.#snapshots };
  }

  #register(query: ScenarioQuery): Promise<void> {
    return this.#install([query.stem], async () => {
      const request = { peer: query.peer, strategy: this.options.strategy };
      const subscription = await postSubscription(this.hub, query, request);
      this.undo.onStop(() => this.hub.send('DELETE', route`/v1/subscriptions/${subscription.id}`));
      return [subscription];
    });
  }

  #installPlan(file: PlanFile): Promise<void> {
    const { id, steps } = file.blueprint;
    const { plans } = this.scenario;
    const deletions = plans.slice(plans.indexOf(file) + 1).flatMap(({ blueprint }) => blueprint.deletions);
    const deleted = steps.filter((step) => deletions.some((own) => own.id === step.id && own.peer === step.peer));
    const outputs = file.blueprint.outputs.filter((stream) => !deleted.some(({ output }) => output === stream));
    return this.#install(outputs, async () => {
      const { operators } = await installPlan(this.hub, file);
      // A later plan may have deleted all its operators.
      this.undo.onStop(() => this.hub.send('DELETE', route`/v1/plans/${id}`).catch(ignoreAbsence));
      const ids = outputs.map((stream) => operators.find((own) => own.stream === stream)?.subscription ?? '');
      this.#inner.push(...operators.filter(({ stream }) => !outputs.includes(stream)));
      return Promise.all(ids.map((own) => this.hub.ask<SubscriptionAnswer>('GET', route`/v1/subscriptions/${own}`)));
    });
  }

  /** Times a registration, and follows its results. `subscribe` must give one subscription for each name. */
  async #install(names: readonly string[], subscribe: () => Promise<SubscriptionAnswer[]>): Promise<void> {
    const startMs = performance.now();
    const answer = await subscribe().catch((error: unknown) => {
      if (error instanceof HubRefusal && error.problem.status === 409) return error;
      throw error;
    });
    const registrationMs = Number((performance.now() - startMs).toFixed(1));
    for (const [i, id] of names.entries()) {
      const outcome: QueryOutcome =
        answer instanceof HubRefusal
          ? { id, status: 'rejected', reason: answer.message, reused: false, registrationMs }
          : { id, status: 'installed', reused: answer[i].reused, registrationMs };
      this.#queries.push(outcome);
      if (!(answer instanceof HubRefusal)) this.#track(this.#follow(answer[i], outcome));
    }
  }

  async #follow({ id, layout }: SubscriptionAnswer, outcome: QueryOutcome): Promise<void> {
    const receiver = await this.options.receiverFor?.(outcome.id, layout);
    const last = await followResults(this.hub, id, 0, async (results) => receiver?.take(results)).finally(() =>
      receiver?.close?.(),
    );
    outcome.results = last.emitted;
    reportEnd(`query ${outcome.id}`, last);
  }

  /** Reports the warnings and failures of the plans' inner operators, since what they drop is missing downstream. */
  async #reportInner(): Promise<void> {
    for (const { id, subscription } of this.#inner)
      await this.hub
        .ask<MemberProgress>('GET', route`/v1/subscriptions/${subscription}`)
        .then((last) => reportEnd(`operator ${id}`, last), ignoreAbsence);
  }

  async #publish(stream: ScenarioStream): Promise<void> {
    const { once = false, stop } = this.options;
    const pace = { rate: once ? undefined : stream.rate, signal: AbortSignal.any([stop, this.#over.signal]) };
    await sendItems(this.hub, stream.name, partsOf(stream, once), pace);
    await endStream(this.hub, stream.name);
  }

  /** Tracks background work. Its failure ends all pauses at once, and is thrown when the work is awaited. */
  #track(work: Promise<void>): void {
    work.catch(() => this.#over.abort());
    this.#running.push(work);
  }

  async #watchLoad(): Promise<void> {
    while (await this.#pause(LOAD_SAMPLE_MS)) await this.#takeSnapshot().catch(() => undefined);
  }

  /** Waits for a time. Returns false if the run ended first. */
  #pause(ms: number): Promise<boolean> {
    return pause(ms, AbortSignal.any([this.options.stop, this.#over.signal]));
  }

  async #takeSnapshot(): Promise<void> {
    const network = await getNetwork(this.hub);
    this.#snapshots.push({ seconds: (performance.now() - this.#startMs) / 1000, network });
  }

  async #awaitPipelines(holds: (pipeline: PipelineInfo) => boolean): Promise<void> {
    const names = new Set([
      ...this.scenario.streams.map(({ name }) => name),
      ...this.scenario.plans.flatMap(({ blueprint }) => blueprint.steps.map(({ output }) => output)),
    ]);
    let late: PipelineInfo | undefined;
    await pollUntil(async () => {
      late = (await getNetwork(this.hub)).pipelines.find((own) => names.has(own.stream) && !holds(own));
      return !late;
    }, PIPELINE_POLLING);
    if (late) throw new CommandError(`The peer "${late.peer}" does not get on with "${late.stream}". See /v1/network.`);
  }
}

/** Sets a scenario up and plays it until its streams end. Stopping `undo` removes it from the hub. */
export async function play(
  hub: HubClient,
  scenario: Scenario,
  options: PlayOptions,
  undo: Lifecycle,
): Promise<ScenarioOutcome> {
  await setUpScenario(hub, scenario, options, undo);
  return new ScenarioRun(hub, scenario, options, undo).run();
}
