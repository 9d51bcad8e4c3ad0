import { copyFileSync, createWriteStream, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createWriter } from '#formats';
import { STRATEGIES, type Strategy } from '#plan';
import { HubClient } from '../client/hub-client.js';
import { photonDocument } from '../demo/photons.js';
import { startTemporaryHub } from '../embedded/embedded-hub.js';
import { usageError } from '../exit.js';
import { PACKAGE_ROOT } from '../package-files.js';
import { Lifecycle, runUntilStopped } from '../roles/lifecycle.js';
import { generateScenario, type TopologyKind } from '../scenario/generate.js';
import { play, type Outcome, type PlayOptions, type ResultTaker } from '../scenario/play.js';
import { readScenario, type ScenarioQuery } from '../scenario/read-scenario.js';
import { loadCsv, renderComparison, renderReport, reportOf } from '../scenario/report.js';
import { checkBandwidth, type StageOptions } from '../scenario/stage.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import type { Named } from './run.js';

/** How long each strategy plays in a comparison, if a stream would otherwise never end. */
const COMPARED_SECONDS = 20;

export interface ScenarioOptions extends StageOptions {
  readonly set?: Named<string>;
  readonly duration?: number;
  readonly out?: string;
  readonly url?: string;
  readonly token?: string;
}

export interface GenerateOptions {
  readonly topology: TopologyKind;
  readonly peers: number;
  readonly queries: number;
  readonly photons: number;
  readonly seed: number;
}

type Playing = (options: Pick<PlayOptions, 'strategy' | 'takerFor' | 'duration'>) => Promise<Outcome>;

/** On Ctrl-C the streams end, and `work` goes on to report what was played. */
function withHub(
  path: string,
  options: ScenarioOptions,
  work: (playing: Playing, isEndless: boolean) => Promise<void>,
): Promise<void> {
  const scenario = readScenario(path, new Map(options.set));
  checkBandwidth(scenario, options);
  if (options.out !== undefined) mkdirSync(options.out, { recursive: true });
  return runUntilStopped(async (lifecycle) => {
    const url =
      options.url ??
      (await startTemporaryHub(
        scenario.peers.map(({ id }) => id),
        0,
        lifecycle,
      ));
    const [hub, stop] = [new HubClient({ ...options, url }), new AbortController()];
    const playing: Playing = (own) => {
      const undo = new Lifecycle();
      return play(hub, scenario, { ...options, ...own, stop: stop.signal }, undo).finally(() => undo.stop());
    };
    const working = work(playing, !options.once && scenario.streams.some(({ isCyclic }) => isCyclic));
    lifecycle.onStop(() => (stop.abort(), working));
    await working;
  });
}

async function writeResults(folder: string, { stem, compiled }: ScenarioQuery): Promise<ResultTaker> {
  const [file, writer] = [
    await open(join(folder, `${stem}.xml`), 'w'),
    createWriter('xml', compiled, { isLive: true }),
  ];
  await file.writeFile(writer.head);
  return {
    take: (results) => file.writeFile(writer.write(results)),
    close: () => file.writeFile(writer.end()).finally(() => file.close()),
  };
}

export function runScenario(path: string, options: ScenarioOptions & { readonly strategy: Strategy }): Promise<void> {
  const { out, strategy, duration } = options;
  return withHub(path, options, async (playing, isEndless) => {
    if (isEndless && duration === undefined) say('The streams repeat until you press Ctrl-C.');
    const report = reportOf(
      await playing({ strategy, takerFor: out === undefined ? undefined : (query) => writeResults(out, query) }),
    );
    if (out !== undefined) writeFileSync(join(out, 'report.json'), `${JSON.stringify(report, null, 2)}\n`);
    await print(renderReport(report));
  });
}

export function compareStrategies(path: string, options: ScenarioOptions & { readonly out: string }): Promise<void> {
  return withHub(path, options, async (playing, isEndless) => {
    const outcomes = new Map<Strategy, Outcome>();
    for (const strategy of STRATEGIES) {
      say(`Playing it ${strategy}...`);
      outcomes.set(
        strategy,
        await playing({ strategy, duration: options.duration ?? (isEndless ? COMPARED_SECONDS : undefined) }),
      );
    }
    writeFileSync(join(options.out, 'load.csv'), loadCsv(outcomes));
    await print(renderComparison(new Map([...outcomes].map(([strategy, outcome]) => [strategy, reportOf(outcome)]))));
    say(`The load over time is in ${join(options.out, 'load.csv')}`);
  });
}

export async function generate(
  folder: string,
  { topology, peers, queries, photons, seed }: GenerateOptions,
): Promise<void> {
  const [scenario, items, dtd] = ['scenario.xml', 'photons.xml', 'photons.dtd'].map((name) => join(folder, name));
  const taken = [scenario, items, dtd].find((path) => existsSync(path));
  if (taken) throw usageError(`${taken} exists. Remove it, or choose another folder.`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(scenario, generateScenario(topology, peers, queries, seed));
  copyFileSync(join(PACKAGE_ROOT, 'examples', 'photons.dtd'), dtd);
  await pipeline(photonDocument(photons, seed), createWriteStream(items));
  say(`Wrote ${scenario}, with its made-up photons.`);
}
