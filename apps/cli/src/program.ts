import { Command, Option } from 'commander';
import { OUTPUT_FORMATS } from '#formats';
import type { RunOptions } from './commands/run.js';
import { named, notNegative, repeatable } from './option-values.js';
export function createProgram(): Command {
  const program = new Command('starglobe').exitOverride();
  program
    .command('run')
    .argument('[query...]')
    .option('-e, --expression <text>', '', repeatable(String))
    .requiredOption('--stream <x>', '', repeatable(named(String)))
    .option('--schema <x>', '', repeatable(named(String)))
    .option('--lateness <x>', '', repeatable(named(notNegative)))
    .addOption(new Option('--format <f>').choices(OUTPUT_FORMATS).default('xml'))
    .option('--out <d>')
    .action(async (paths: string[], options: RunOptions) => (await import('./commands/run.js')).run(paths, options));
  return program;
}
