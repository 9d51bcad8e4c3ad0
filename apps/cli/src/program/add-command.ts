import { Option, type Command } from 'commander';
import { DEFAULT_HOST, DEFAULT_PORT } from '../defaults.js';

/** Example command lines of a group, without the words before the subcommand's name. */
type Examples = string | readonly string[];
type Action = (...given: unknown[]) => Promise<void>;
type AddSubcommand = (signature: string, summary: string, examples: Examples, options?: readonly Option[]) => Command;

export function addCommand(
  parent: Command,
  signature: string,
  summary: string,
  examples: readonly string[],
  options: readonly Option[],
): Command {
  const command = parent.command(signature).description(summary);
  for (const option of options) command.addOption(option);
  return command.addHelpText(
    'after',
    `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((example) => `  ${example}`).join('\n')}`,
  );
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
export function addGroup(program: Command, name: string, summary: string, examples: Examples): AddSubcommand {
  const inFull = (own: Examples): string[] => [own].flat().map((example) => `starglobe ${name} ${example}`);
  const group = addCommand(program, name, summary, inFull(examples), []);
  return (signature, ownSummary, ownExamples, options = []) =>
    addCommand(group, signature, ownSummary, inFull(ownExamples), options);
}

/** Adds a group whose subcommands all talk to a hub, and so have the options --url and --token. */
export function addClientGroup(program: Command, name: string, summary: string, examples: Examples): AddSubcommand {
  const add = addGroup(program, name, summary, examples);
  return (signature, ownSummary, ownExamples, options = []) =>
    add(signature, ownSummary, ownExamples, [...options, ...clientOptions()]);
}
