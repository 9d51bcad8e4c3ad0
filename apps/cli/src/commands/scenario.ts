import { writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { createWriter } from '#formats';
import { STRATEGIES, type Manifest, type ResultLayout, type Strategy } from '#plan';
import { bundledPlugins, type Plugin } from '#sandbox';
import { HubClient } from '../client/hub-client.js';
import { publishPlugin } from '../client/plugins.js';
import { startTemporaryHub } from '../embedded/embedded-hub.js';
import { EXIT } from '../exit.js';
import type { NamedValues } from '../option-values.js';
import { makeOutputFolder, refuseOverwriting } from '../files/output-folder.js';
import { readPlugins } from '../plugins/local-plugins.js';
import type { SandboxOptions } from '../plugins/sandbox-settings.js';
import { Lifecycle, runUntilStopped } from '../roles/lifecycle.js';
import { play, type ScenarioOutcome, type PlayOptions, type ResultReceiver } from '../scenario/play.js';
import { readScenario, type Scenario } from '../scenario/read-scenario.js';
import { loadCsv, renderComparison, renderReport, reportOf } from '../scenario/report.js';
import { checkBandwidth, type SetUpOptions } from '../scenario/set-up.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';

/** How long each strategy plays in a comparison, if a stream would otherwise never end. */
const COMPARED_SECONDS = 20;
const REPORT_FILE = 'report.json';
const LOAD_FILE = 'load.csv';

interface ScenarioOptions extends SetUpOptions, SandboxOptions {
  readonly plan?: readonly string[];
  readonly plugin?: readonly string[];
  readonly allowCodebase?: readonly string[];
  readonly set?: NamedValues<string>;
  readonly duration?: number;
  readonly out?: string;
  readonly port?: number;
  readonly url?: string;
  readonly token?: string;
}

/** A scenario, with the plugins that are published for it. */
type ScenarioWithPlugins = Scenario & { readonly plugins: readonly Plugin[] };
type PlayOnHub = (options: Pick<PlayOptions, 'strategy' | 'receiverFor' | 'duration'>) => Promise<ScenarioOutcome>;

function isEndless({ streams }: Scenario, { once }: ScenarioOptions): boolean {
  return !once && streams.some(({ isCyclic }) => isCyclic);
}

async function readWithPlugins(path: string, options: ScenarioOptions): Promise<ScenarioWithPlugins> {
  const plugins = await readPlugins(options.plugin ?? [], options);
  const library = (): Manifest[] => [...plugins, ...bundledPlugins()].map(({ manifest }) => manifest);
  return { ...readScenario(path, new Map(options.set), options.plan, library), plugins };
}

/** Runs `work` on a hub. `outputs` are the files that it writes to --out. Ctrl-C ends the streams, but not `work`. */
function withHub(
  scenario: ScenarioWithPlugins,
  options: ScenarioOptions,
  outputs: readonly string[],
  work: (playOnHub: PlayOnHub, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  const { out } = options;
  checkBandwidth(scenario, options);
  if (out !== undefined) {
    const outputPaths = outputs.map((name) => join(out, name));
    const inputs = scenario.streams.flatMap(({ files }) => files);
    refuseOverwriting(outputPaths, scenario.paths);
    makeOutputFolder(out, inputs);
  }
  return runUntilStopped(async (lifecycle) => {
    const peers = scenario.peers.map(({ id }) => id);
    const url = options.url ?? (await startTemporaryHub(peers, options.port ?? 0, lifecycle, options));
    if (options.port !== undefined || !options.once) say(`The monitor is at ${url}`);
    const hub = new HubClient({ ...options, url });
    const stop = new AbortController();
    for (const plugin of scenario.plugins) await publishPlugin(hub, plugin);
    const playOnHub: PlayOnHub = (own) => {
      const undo = new Lifecycle();
      return play(hub, scenario, { ...options, ...own, stop: stop.signal }, undo).finally(() => undo.stop());
    };
    const working = work(playOnHub, stop.signal);
    lifecycle.onStop(() => (stop.abort(), working));
    await working;
  });
}

function resultsFileOf(id: string): string {
  return `${id}.xml`;
}

async function writeResults(folder: string, id: string, layout: ResultLayout): Promise<ResultReceiver> {
  const file = await open(join(folder, resultsFileOf(id)), 'w');
  const writer = createWriter('xml', layout, { isLive: true });
  await file.writeFile(writer.head);
  return {
    take: (results) => file.writeFile(writer.write(results)),
    close: () => file.writeFile(Buffer.concat([...writer.close()])).finally(() => file.close()),
  };
}

export async function runScenario(path: string, options: ScenarioOptions & { strategy: Strategy }): Promise<void> {
  const { out, strategy, duration } = options;
  const scenario = await readWithPlugins(path, options);
  const ids = [
    ...scenario.queries.map(({ stem }) => stem),
    ...scenario.plans.flatMap(({ blueprint }) => blueprint.outputs),
  ];
  const outputs = [REPORT_FILE, ...ids.map(resultsFileOf)];
  return withHub(scenario, options, outputs, async (playOnHub) => {
    if (isEndless(scenario, options) && duration === undefined) say('The streams repeat until you press Ctrl-C.');
    const receiverFor = out === undefined ? undefined : writeResults.bind(null, out);
    const report = reportOf(await playOnHub({ strategy, receiverFor }));
    if (out !== undefined) writeFileSync(join(out, REPORT_FILE), `${JSON.stringify(report, null, 2)}\n`);
    await print(renderReport(report));
  });
}

export async function compareStrategies(path: string, options: ScenarioOptions & { out: string }): Promise<void> {
  const scenario = await readWithPlugins(path, options);
  const duration = options.duration ?? (isEndless(scenario, options) ? COMPARED_SECONDS : undefined);
  return withHub(scenario, options, [LOAD_FILE], async (playOnHub, stop) => {
    const outcomes = new Map<Strategy, ScenarioOutcome>();
    for (const strategy of STRATEGIES) {
      say(`Playing it ${strategy}...`);
      outcomes.set(strategy, await playOnHub({ strategy, duration }));
      if (stop.aborted) {
        process.exitCode = EXIT.failed;
        return say('Stopped before all strategies had played, so nothing is compared.');
      }
    }
    writeFileSync(join(options.out, LOAD_FILE), loadCsv(outcomes));
    await print(renderComparison(new Map([...outcomes].map(([strategy, outcome]) => [strategy, reportOf(outcome)]))));
    say(`The load over time is in ${join(options.out, LOAD_FILE)}`);
  });
}
