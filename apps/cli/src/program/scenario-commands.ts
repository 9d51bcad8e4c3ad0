import { Option, type Command } from 'commander';
import { PEERS_MAX } from '../defaults.js';
import { bandwidth, positive, repeatable, whole } from '../option-values.js';
import { TOPOLOGIES } from '../scenario/generate.js';
import { addGroup, lazy } from './add-command.js';
import { pluginOption, setOption, strategyOption } from './query-options.js';
import { codebaseOption, portOption, sandboxOptions } from './server-options.js';

const EXAMPLE = 'examples/scenarios/vela.xml';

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

export function addScenarioCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/scenario.js')> => import('../commands/scenario.js');
  const add = addGroup(
    program,
    'scenario',
    'Play streams and queries on a network of peers',
    `compare ${EXAMPLE} --once`,
  );
  add('run <file>', 'Set a scenario up on real peer-nodes, and play it', `run ${EXAMPLE} --once --out results`, [
    strategyOption().default('cost-based'),
    ...playOptions(),
    new Option('--out <dir>', "write each query's results, and report.json, to this folder"),
  ]).action(lazy(load, 'runScenario'));
  add(
    'compare <file>',
    'Play a scenario under each strategy, and show them side by side',
    `compare ${EXAMPLE} --once --out results`,
    [...playOptions(), new Option('--out <dir>', 'where load.csv goes').default('.')],
  ).action(lazy(load, 'compareStrategies'));
  add(
    'generate <dir>',
    'Make up a scenario, with its photons',
    'generate grid-16 --topology grid --peers 16 --queries 100',
    [
      new Option('--topology <kind>', 'how the peers are linked').choices(TOPOLOGIES).default('hypercube'),
      new Option('--peers <n>', 'how many peers').argParser(whole(1, PEERS_MAX)).default(8),
      new Option('--queries <n>', 'how many queries').argParser(whole(0, 10_000)).default(25),
      new Option('--photons <n>', 'how many photons').argParser(whole(1)).default(10_000),
      new Option('--seed <n>', 'the same seed gives the same scenario').argParser(whole(1, 2 ** 31 - 2)).default(1),
    ],
  ).action(lazy(() => import('../commands/generate-scenario.js'), 'generate'));
}
