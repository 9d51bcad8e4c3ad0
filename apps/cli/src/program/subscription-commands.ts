import { Option, type Command } from 'commander';
import { whole } from '../option-values.js';
import { addClientGroup, lazy } from './add-command.js';
import { deliveryOptions } from './connector-options.js';
import { expressionOption, retentionOptions } from './query-options.js';

export function addSubscriptionCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/subscription.js')> => import('../commands/subscription.js');
  const add = addClientGroup(program, 'subscription', 'See and steer running subscriptions', 'list');

  add('list', 'List them, with what each has seen and passed', 'list').action(lazy(load, 'list'));
  add('show <id>', "Show a subscription's counts, warnings and deliveries", 'show ID').action(lazy(load, 'show'));
  for (const [step, summary] of [
    ['pause', 'Stop reading and delivering, and keep the place'],
    ['resume', 'Go on from where it was paused or has failed'],
  ])
    add(`${step} <id>`, summary, `${step} ID`).action(lazy(load, 'steer', step));
  add('edit <id> [query]', 'Change the query from the next item on, or the retention', 'edit ID brighter.xq', [
    expressionOption(),
    ...retentionOptions(),
  ]).action(lazy(load, 'edit'));
  add('deliver <id>', 'Add deliveries, or change one', 'deliver ID --email team@example.org --digest-seconds 3600', [
    ...deliveryOptions(),
    new Option('--after <n>', 'start after the first n results (default: after all so far)').argParser(whole(0)),
    new Option('--instead-of <n>', 'change this delivery, which keeps its place')
      .argParser(whole(1))
      .conflicts('after'),
  ]).action(lazy(load, 'deliver'));
  add('undeliver <id> <number>', 'Remove a delivery', 'undeliver ID 1').action(lazy(load, 'undeliver'));
}
