import { Option, type Command } from 'commander';
import { latePolicy, named, notNegative, repeatable, whole } from '../option-values.js';
import { commandAdder, clientOptions, lazy } from './add-command.js';
import { deliveryOptions } from './connector-options.js';
import {
  expressionOption,
  formatOption,
  fromOption,
  joinItemsOption,
  pluginOption,
  rateOption,
  retentionOptions,
  routeOptions,
} from './query-options.js';
import { sandboxOptions } from './server-options.js';

/** Adds the everyday commands of researchers and publishers. */
export function addQueryCommands(program: Command): void {
  const add = commandAdder(program);
  add(
    'run [query...]',
    'Run queries (.xq and .sql files, or folders of them) over files, with no server',
    [
      'run examples/vela/vela.xq --stream photons=examples/photons.xml --format csv',
      `run -e 'count(stream("s"))' --stream 's=events.fits[GTI]'`,
    ],
    [
      expressionOption(),
      new Option('--stream <name=path>', "a stream's file or folder, or - for standard input")
        .argParser(repeatable(named(String)))
        .default([], 'none'),
      new Option('--catalog <name=path>', "a catalogue's file or folder").argParser(repeatable(named(String))),
      new Option('--region <name=file>', 'a MOC, or a HEALPix probability map').argParser(repeatable(named(String))),
      new Option('--schema <name=file>', "a stream's DTD or XML Schema").argParser(repeatable(named(String))),
      new Option('--time <name=path>', "the path of a stream's time, for joins").argParser(repeatable(named(String))),
      joinItemsOption(),
      new Option('--lateness <name=n>', "how far behind the latest time a stream's items may be").argParser(
        repeatable(named(notNegative)),
      ),
      new Option(
        '--late <name=policy>',
        'what an item past that lateness does to its windows: correct or drop',
      ).argParser(repeatable(named(latePolicy))),
      formatOption(),
      new Option('--out <dir>', "write each query's results to a file in this folder"),
      pluginOption(),
      ...sandboxOptions(),
    ],
  ).action(lazy(() => import('../commands/run.js'), 'run'));

  add(
    'publish <name> [path...]',
    'Send files of any size to a stream, creating it if need be',
    'publish photons examples/photons.xml --rate 100 --end',
    [
      rateOption(),
      new Option('--end', 'end the stream afterwards'),
      new Option('--schema <file>', "the stream's DTD or XML Schema"),
      new Option('--private', 'hide the stream from all but its owner, its readers and admins'),
      new Option('--peer <id>', 'the peer at which the stream enters the network'),
      new Option('--partitions <n>', "a new stream's partitions").argParser(whole(1)),
      new Option('--key <path>', "the path whose value decides an item's partition"),
      new Option('--time-path <path>', 'the path that --lateness applies to'),
      new Option('--lateness <n>', 'how far behind the latest time items may be').argParser(notNegative),
      new Option('--late <policy>', 'what a late item does to its windows: correct or drop').argParser(latePolicy),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/publish.js'), 'publish'));

  add(
    'subscribe [query]',
    'Register a query, and print its results until the stream ends, or have the hub deliver them',
    [
      'subscribe examples/vela/vela.xq --from start --format ndjson',
      'subscribe --id ID --after 1200',
      `subscribe bright.xq --slack "$HOOK" --text '{name} is at {mag} mag' --once name`,
    ],
    [
      expressionOption(),
      fromOption(),
      formatOption(),
      ...routeOptions(),
      joinItemsOption(),
      new Option('--name <name>', 'make the results a stream that others can query').conflicts('id'),
      new Option('--private', 'hide that stream from all but its owner, its readers and admins').conflicts('id'),
      new Option('--replace', 'take over from the subscription that has the name').conflicts('id'),
      ...retentionOptions().map((option) => option.conflicts('id')),
      new Option('--id <id>', 'resume a subscription'),
      new Option('--after <n>', 'leave out the first n results').argParser(whole(0)).default(0),
      ...deliveryOptions().map((option) => option.conflicts(['id', 'format']).helpGroup('Delivery:')),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/subscribe.js'), 'subscribe'));

  add('unsubscribe <id...>', 'Remove subscriptions, with their results', 'unsubscribe ID', clientOptions()).action(
    lazy(() => import('../commands/subscribe.js'), 'unsubscribe'),
  );

  add(
    'sql [file]',
    'Create and drop streams, views and rules, by a script of SQL statements',
    `sql -e 'CREATE VIEW hard AS SELECT * FROM photons WHERE en > 1.3' --from start`,
    [expressionOption(), fromOption(), ...clientOptions()],
  ).action(lazy(() => import('../commands/sql.js'), 'sql'));

  add(
    'explain [query]',
    "Show a query's plan and route, what it reuses, and the alternatives with their costs",
    ['explain examples/vela/vela.xq --peer garching', 'explain --id ID'],
    [
      expressionOption(),
      ...routeOptions(),
      new Option('--id <id>', 'explain a running subscription'),
      ...clientOptions(),
    ],
  ).action(lazy(() => import('../commands/explain.js'), 'explain'));

  add(
    'describe <path-or-name>',
    'Show the paths, types, units and sample values of a file or a stream',
    'describe examples/photons.xml',
    clientOptions(),
  ).action(lazy(() => import('../commands/describe.js'), 'describe'));
}
