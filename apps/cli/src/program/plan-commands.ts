import type { Command } from 'commander';
import type { ClientOptions } from '../client/hub-client.js';
import type { InstallOptions } from '../commands/plan.js';
import { addCommand, clientOptions, fromOption, preferOption, setOption } from './shared-options.js';

const INSTALL = 'starglobe plan install examples/plans/cone.xml --set STREAM=photons --from start';

export function addPlanCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/plan.js')> => import('../commands/plan.js');
  const plan = addCommand(program, 'plan', 'Place operators on peers by hand', [INSTALL], []);
  addCommand(
    plan,
    'install <file>',
    "Install a plan in the thesis's XML, all of it or nothing",
    [INSTALL],
    [setOption(), fromOption(), preferOption(), ...clientOptions()],
  ).action(async (path: string, options: InstallOptions) => (await load()).install(path, options));
  addCommand(plan, 'list', "List the plans' operators", ['starglobe plan list'], clientOptions()).action(
    async (options: ClientOptions) => (await load()).list(options),
  );
  addCommand(
    plan,
    'remove <id>',
    'Remove a plan, with its streams',
    ['starglobe plan remove near'],
    clientOptions(),
  ).action(async (id: string, options: ClientOptions) => (await load()).remove(id, options));
  addCommand(
    plan,
    'export <subscription>',
    "Print the optimizer's plan for a subscription",
    ['starglobe plan export ID > plan.xml'],
    clientOptions(),
  ).action(async (id: string, options: ClientOptions) => (await load()).exportPlan(id, options));
}
