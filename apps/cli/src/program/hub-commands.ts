import { Option, type Command } from 'commander';
import { PEERS_MAX } from '../defaults.js';
import { whole } from '../option-values.js';
import { commandAdder, lazy } from './add-command.js';
import { rateOption } from './query-options.js';
import { folderOption, gatewayOptions, optimizerOptions, portOption, sandboxOptions } from './server-options.js';

/** Adds the commands that start a hub in one process. */
export function addHubCommands(program: Command): void {
  const add = commandAdder(program);
  add(
    'demo',
    'Start a hub of eight peers that plays the Vela scenario on made-up photons, to be watched in a browser',
    'demo --count 10000 --rate 1000',
    [
      portOption(),
      new Option('--count <n>', 'how many photons (default: 300000 on a terminal, else 3000)').argParser(whole(1)),
      rateOption().default(300),
    ],
  ).action(lazy(() => import('../commands/demo.js'), 'demo'));

  add('serve', 'Run a whole hub in this process, with no set-up', 'serve --data /var/lib/starglobe', [
    ...gatewayOptions(),
    new Option('--data <dir>', 'where the log and the metastore are kept').default('starglobe-data'),
    new Option('--peers <n>', 'how many peer-nodes to run').argParser(whole(1, PEERS_MAX)).default(1),
    ...optimizerOptions(),
    folderOption(),
    ...sandboxOptions(),
  ]).action(lazy(() => import('../commands/serve.js'), 'serve'));
}
