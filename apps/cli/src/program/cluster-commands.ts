import { Option, type Command } from 'commander';
import { OPTIMIZER_DEFAULTS } from '../defaults.js';
import { positive, repeatable, whole } from '../option-values.js';
import { commandAdder, clientOptions, lazy } from './add-command.js';
import {
  folderOption,
  gatewayOptions,
  memoryOption,
  optimizerOptions,
  sandboxOptions,
  schemasOption,
} from './server-options.js';

const KAFKA = 'STARGLOBE_KAFKA=kafka:9092';

function healthPortOption(): Option {
  return new Option('--health-port <n>', 'answer health checks on this port of loopback').argParser(whole(1, 65_535));
}

/** Adds the commands that run the roles of a cluster, which docs/operating.md explains. */
export function addClusterCommands(program: Command): void {
  const add = commandAdder(program, `${KAFKA} starglobe`);
  const addWithDatabase = commandAdder(program, `${KAFKA} STARGLOBE_DATABASE_URL=postgres://db/starglobe starglobe`);
  add('gateway', "Run a cluster's REST API", 'gateway --port 7700', [...gatewayOptions(), ...sandboxOptions()]).action(
    lazy(() => import('../commands/gateway.js'), 'gateway'),
  );

  addWithDatabase('optimizer', "Run a cluster's optimizer, or a standby for it", 'optimizer', [
    ...optimizerOptions(),
    ...sandboxOptions(),
    new Option('--peer-timeout <seconds>', "after how long a silent peer's pipelines move")
      .argParser(whole(3))
      .default(OPTIMIZER_DEFAULTS.peerTimeout),
    new Option('--overload-seconds <seconds>', 'after how long a peer near full load is relieved')
      .argParser(positive)
      .default(OPTIMIZER_DEFAULTS.overloadSeconds),
    healthPortOption(),
  ]).action(lazy(() => import('../commands/optimizer.js'), 'optimizer'));

  addWithDatabase(
    'restore [dump]',
    "Load a dump of a cluster's metastore, and bring the metastore in step with Kafka",
    'restore metastore.sql',
  ).action(lazy(() => import('../commands/restore.js'), 'restore'));

  const peer = add('peer', "Run one of a cluster's peer-nodes", 'peer --id north --label big-memory', [
    new Option('--id <id>', "the peer's name"),
    new Option('--label <label>', 'something that subscriptions can require of it').argParser(repeatable(String)),
    folderOption(),
    schemasOption(),
    memoryOption(),
    ...sandboxOptions(),
    healthPortOption(),
  ]).action(lazy(() => import('../commands/peer.js'), 'peer'));

  commandAdder(peer)(
    'drain <id>',
    "Move a peer's pipelines to the others, with their state",
    'peer drain north',
    clientOptions(),
  ).action(lazy(() => import('../commands/drain.js'), 'drain'));
}
