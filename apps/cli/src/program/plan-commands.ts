import type { Command } from 'commander';
import { addClientGroup, lazy } from './add-command.js';
import { fromOption, preferOption, setOption } from './query-options.js';

const INSTALL = 'install examples/plans/cone.xml --set STREAM=photons --from start';

export function addPlanCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/plan.js')> => import('../commands/plan.js');
  const add = addClientGroup(program, 'plan', 'Place operators on peers by hand', INSTALL);
  add('install <file>', "Install a plan in the thesis's XML, all of it or nothing", INSTALL, [
    setOption(),
    fromOption(),
    preferOption(),
  ]).action(lazy(load, 'install'));
  add('list', "List the plans' operators", 'list').action(lazy(load, 'list'));
  add('remove <id>', 'Remove a plan, with its streams', 'remove near').action(lazy(load, 'remove'));
  add('export <subscription>', "Print the optimizer's plan for a subscription", 'export ID > plan.xml').action(
    lazy(load, 'exportPlan'),
  );
}
