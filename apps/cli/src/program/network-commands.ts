import { Option, type Command } from 'commander';
import { positive } from '../option-values.js';
import { addClientGroup, lazy } from './add-command.js';

export function addNetworkCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/network.js')> => import('../commands/network.js');
  const both = (): Option => new Option('--both', 'in both directions');
  const add = addClientGroup(program, 'network', 'See and declare links and capacities', 'show');
  add('show', 'Show the peers and links, with their loads', 'show').action(lazy(load, 'showNetwork'));
  add(
    'link <from> <to>',
    'Declare a link, or change its bandwidth',
    'link paranal garching --bandwidth 1250000 --both',
    [new Option('--bandwidth <n>', 'bytes a second; without it, no limit').argParser(positive), both()],
  ).action(lazy(load, 'link'));
  add('unlink <from> <to>', 'Remove a link; its flows take other ways', 'unlink paranal garching', [both()]).action(
    lazy(load, 'unlink'),
  );
  add('capacity <peer>', "Declare a peer's capacity", 'capacity garching 0.8')
    .argument('[cores]', 'the cores that subscriptions may take; without it, no limit', positive)
    .action(lazy(load, 'setCapacity'));
}
