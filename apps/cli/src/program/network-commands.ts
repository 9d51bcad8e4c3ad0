import { Option, type Command } from 'commander';
import type { ClientOptions } from '../client/hub-client.js';
import type { LinkOptions } from '../commands/network.js';
import type { GenerateOptions, ScenarioOptions } from '../commands/scenario.js';
import { PEERS_MAX } from '../defaults.js';
import { TOPOLOGIES } from '../scenario/generate.js';
import type { Strategy } from '#plan';
import { bandwidth, positive, repeatable, whole } from './option-values.js';
import {
  addCommand,
  clientOptions,
  codebaseOption,
  pluginOption,
  portOption,
  sandboxOptions,
  setOption,
  strategyOption,
} from './shared-options.js';

const EXAMPLE = 'examples/scenarios/vela.xml';

function addTopologyCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/network.js')> => import('../commands/network.js');
  const both = (): Option => new Option('--both', 'in both directions');
  const network = addCommand(
    program,
    'network',
    'See and declare links and capacities',
    ['starglobe network show'],
    [],
  );
  addCommand(
    network,
    'show',
    'Show the peers and links, with their loads',
    ['starglobe network show'],
    clientOptions(),
  ).action(async (options: ClientOptions) => (await load()).showNetwork(options));
  addCommand(
    network,
    'link <from> <to>',
    'Declare a link, or change its bandwidth',
    ['starglobe network link paranal garching --bandwidth 1250000 --both'],
    [
      new Option('--bandwidth <n>', 'bytes a second; without it, no limit').argParser(positive),
      both(),
      ...clientOptions(),
    ],
  ).action(async (from: string, to: string, options: LinkOptions) => (await load()).link(from, to, options));
  addCommand(
    network,
    'unlink <from> <to>',
    'Remove a link; its flows take other ways',
    ['starglobe network unlink paranal garching'],
    [both(), ...clientOptions()],
  ).action(async (from: string, to: string, options: LinkOptions) => (await load()).unlink(from, to, options));
  addCommand(
    network,
    'capacity <peer>',
    "Declare a peer's capacity",
    ['starglobe network capacity garching 0.8'],
    clientOptions(),
  )
    .argument('[cores]', 'the cores that subscriptions may take; without it, no limit', positive)
    .action(async (peer: string, cores: number | undefined, options: ClientOptions) =>
      (await load()).setCapacity(peer, cores, options),
    );
}

function playOptions(): Option[] {
  return [
    new Option('--bandwidth <b>', "each link's capacity: bytes a second, or K*STREAM").argParser(bandwidth),
    setOption(),
    new Option('--plan <file>', "install a plan in the thesis's XML first").argParser(repeatable(String)),
    pluginOption(),
    codebaseOption(),
    ...sandboxOptions(),
    new Option('--once', 'register all queries first, and play each file once without pauses'),
    new Option('--duration <seconds>', 'end the streams after this time').argParser(positive).conflicts('once'),
    portOption().default(undefined).conflicts('url'),
    new Option('--url <url>', 'play on this hub, whose peers are named as the vertices, and not on a temporary one'),
    new Option('--token <token>', "that hub's token").env('STARGLOBE_TOKEN'),
  ];
}

function addScenarioCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/scenario.js')> => import('../commands/scenario.js');
  const scenario = addCommand(
    program,
    'scenario',
    'Play streams and queries on a network of peers',
    [`starglobe scenario compare ${EXAMPLE} --once`],
    [],
  );
  addCommand(
    scenario,
    'run <file>',
    'Set a scenario up on real peer-nodes, and play it',
    [`starglobe scenario run ${EXAMPLE} --once --out results`],
    [
      strategyOption().default('cost-based'),
      ...playOptions(),
      new Option('--out <dir>', "write each query's results, and report.json, to this folder"),
    ],
  ).action(async (path: string, options: ScenarioOptions & { strategy: Strategy }) =>
    (await load()).runScenario(path, options),
  );
  addCommand(
    scenario,
    'compare <file>',
    'Play a scenario under each strategy, and show them side by side',
    [`starglobe scenario compare ${EXAMPLE} --once --out results`],
    [...playOptions(), new Option('--out <dir>', 'where load.csv goes').default('.')],
  ).action(async (path: string, options: ScenarioOptions & { out: string }) =>
    (await load()).compareStrategies(path, options),
  );
  addCommand(
    scenario,
    'generate <dir>',
    'Make up a scenario, with its photons',
    ['starglobe scenario generate grid-16 --topology grid --peers 16 --queries 100'],
    [
      new Option('--topology <kind>', 'how the peers are linked').choices(TOPOLOGIES).default('hypercube'),
      new Option('--peers <n>', 'how many peers').argParser(whole(1, PEERS_MAX)).default(8),
      new Option('--queries <n>', 'how many queries').argParser(whole(0, 10_000)).default(25),
      new Option('--photons <n>', 'how many photons').argParser(whole(1)).default(10_000),
      new Option('--seed <n>', 'the same seed gives the same scenario').argParser(whole(1, 2 ** 31 - 2)).default(1),
    ],
  ).action(async (folder: string, options: GenerateOptions) => (await load()).generate(folder, options));
}

export function addNetworkCommands(program: Command): void {
  addTopologyCommands(program);
  addScenarioCommands(program);
}
