import { Command } from 'commander';
import { packageVersion } from '../package-files.js';
import { addAccessCommands } from './access-commands.js';
import { addClusterCommands } from './cluster-commands.js';
import { addDatasetCommands } from './dataset-commands.js';
import { addDeliveryCommands } from './delivery-commands.js';
import { addEvidenceCommands } from './evidence-commands.js';
import { addHubCommands } from './hub-commands.js';
import { addNetworkCommands } from './network-commands.js';
import { addPlanCommands } from './plan-commands.js';
import { addPluginCommands } from './plugin-commands.js';
import { addQueryCommands } from './query-commands.js';
import { addScenarioCommands } from './scenario-commands.js';
import { addSourceCommands } from './source-commands.js';
import { addSubscriptionCommands } from './subscription-commands.js';

/** Declares all commands and their options. The code that runs them is in ../commands. */
export function createProgram(): Command {
  const program = new Command('starglobe')
    .description('A stream hub for astronomers.')
    .version(packageVersion())
    .exitOverride();
  program.addHelpText('after', '\nExample:\n  starglobe demo');
  addQueryCommands(program);
  addSubscriptionCommands(program);
  addDeliveryCommands(program);
  addEvidenceCommands(program);
  addSourceCommands(program);
  addDatasetCommands(program);
  addPluginCommands(program);
  addPlanCommands(program);
  addAccessCommands(program);
  addHubCommands(program);
  addNetworkCommands(program);
  addScenarioCommands(program);
  addClusterCommands(program);
  return program;
}
