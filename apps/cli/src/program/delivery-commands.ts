import { Option, type Command } from 'commander';
import { integer, repeatable } from '../option-values.js';
import { addClientGroup, lazy } from './add-command.js';

export function addDeliveryCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/delivery.js')> => import('../commands/delivery.js');
  const add = addClientGroup(program, 'delivery', 'Deal with results that a delivery could not send', 'set-aside ID 1');

  add('set-aside <id> <number>', 'List the results that a delivery has set aside, and why', 'set-aside ID 1').action(
    lazy(load, 'setAside'),
  );
  for (const [step, summary] of [
    ['resend', 'Send results that were set aside again'],
    ['discard', 'Take results off that list, unsent'],
  ] as const)
    add(
      `${step} <id> <number>`,
      summary,
      [`${step} ID 1`, `${step} ID 1 --result 17`],
      [new Option('--result <n>', 'only this result; may be repeated (default: all)').argParser(repeatable(integer))],
    ).action(lazy(load, 'settle', step));
  add('skip <id> <number>', 'Set aside the result that a delivery is stuck on', 'skip ID 1', [
    new Option('--result <n>', 'only if it is stuck on this result').argParser(integer),
  ]).action(lazy(load, 'skip'));
  add('retry <id> <number>', 'Make a stalled or stopped delivery try again now', 'retry ID 1').action(
    lazy(load, 'retry'),
  );
}
