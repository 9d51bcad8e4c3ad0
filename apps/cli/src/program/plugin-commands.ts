import { Option, type Command } from 'commander';
import { addGroup, clientOptions, lazy } from './add-command.js';
import { privacyOptions, privateOptions } from './privacy-options.js';
import { sandboxOptions } from './server-options.js';

const NEW = 'new my-plugin';
const TEST = 'test my-plugin';
const PUBLISH = 'publish my-plugin';

/** The sandbox's options for `plugin test`. A test always runs in the sandbox and on one worker, so it has only two. */
function limitOptions(): Option[] {
  return sandboxOptions().filter(({ long }) => long === '--plugin-seconds' || long === '--plugin-megabytes');
}

export function addPluginCommands(program: Command): void {
  const load = (): Promise<typeof import('../commands/plugin.js')> => import('../commands/plugin.js');
  const add = addGroup(program, 'plugin', 'Write, test and publish plugins', [NEW, TEST, PUBLISH]);
  add('new <dir>', 'Start a plugin in TypeScript, with a test', NEW).action(lazy(load, 'create'));
  add('test <dir>', "Run the cases in a plugin's folder test/, in the sandbox", TEST, limitOptions()).action(
    lazy(load, 'test'),
  );
  add(
    'pack <dir>',
    'Bundle a plugin with its dependencies into one file, and print its hash',
    'pack my-plugin --out my-plugin.tgz',
    [new Option('--out <file>', 'the file to write (default: NAME-VERSION.tgz)')],
  ).action(lazy(load, 'pack'));
  add('publish <path>', "Put a plugin's folder or package on a hub, and print its hash", PUBLISH, [
    new Option('--publisher <name>', 'who publishes it (default: your user name)'),
    ...privateOptions(),
    ...clientOptions(),
  ]).action(lazy(load, 'publish'));
  add('list', "List a hub's plugins", 'list', clientOptions()).action(lazy(load, 'list'));
  add(
    'show <plugin>',
    "Print the reference page of a folder, a package, or else a hub's NAME or NAME@VERSION",
    ['show a-star', 'show ./my-plugin > my-plugin/README.md'],
    clientOptions(),
  ).action(lazy(load, 'show'));
  add(
    'log <plugin>',
    'Print the latest log lines and stack traces of NAME or NAME@VERSION',
    'log my-plugin',
    clientOptions(),
  ).action(lazy(load, 'log'));
  add('set <name>', 'Say who may use a plugin', 'set my-plugin --private', [
    ...privacyOptions(),
    ...clientOptions(),
  ]).action(lazy(load, 'set'));
  add(
    'delete <name@version>',
    'Delete a version that no subscription uses',
    'delete my-plugin@0.1.0',
    clientOptions(),
  ).action(lazy(load, 'remove'));
}
