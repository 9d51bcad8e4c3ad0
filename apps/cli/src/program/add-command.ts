import { Option, type Command } from 'commander';
import { DEFAULT_HOST, DEFAULT_PORT } from '../defaults.js';

type Examples = string | readonly string[];
type Action = (...given: unknown[]) => Promise<void>;
type AddCommand = (signature: string, summary: string, examples: Examples, options?: readonly Option[]) => Command;

/** Returns a function that adds a command to `parent`. The help shows each of its examples after `prefix`. */
export function commandAdder(parent: Command, prefix = 'starglobe'): AddCommand {
  return (signature, summary, examples, options = []) => {
    const command = parent.command(signature).description(summary);
    for (const option of options) command.addOption(option);
    const lines = [examples].flat().map((example) => `  ${prefix} ${example}`);
    return command.addHelpText('after', `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
  };
}

/**
 * An action that loads its module only when it runs, so that `run` starts without the hub's code. The module's function
 * `name` is called with `fixed`, then the command's arguments, and then its options.
 */
export function lazy<Module>(load: () => Promise<Module>, name: keyof Module, ...fixed: unknown[]): Action {
  // Commander passes the command itself last.
  return async (...given) => ((await load())[name] as Action)(...fixed, ...given.slice(0, -1));
}

export function clientOptions(): Option[] {
  return [
    new Option('--url <url>', "the hub's address")
      .env('STARGLOBE_URL')
      .default(`http://${DEFAULT_HOST}:${DEFAULT_PORT}`),
    new Option('--token <token>', 'your token for the hub').env('STARGLOBE_TOKEN'),
  ];
}

/** Adds a command that only has subcommands, and returns a function that adds one of those. */
export function addGroup(program: Command, name: string, summary: string, examples: Examples): AddCommand {
  const prefix = `starglobe ${name}`;
  return commandAdder(commandAdder(program, prefix)(name, summary, examples), prefix);
}

/** Adds a group whose subcommands all talk to a hub, and so have the options --url and --token. */
export function addClientGroup(program: Command, name: string, summary: string, examples: Examples): AddCommand {
  const add = addGroup(program, name, summary, examples);
  return (signature, ownSummary, ownExamples, options = []) =>
    add(signature, ownSummary, ownExamples, [...options, ...clientOptions()]);
}
