import { getSystemErrorMap } from 'node:util';
import { CommanderError } from 'commander';
import { InputError, OutputError } from '#formats';
import { CommandError, EXIT } from '../exit.js';
import { clearProgress } from './progress-bar.js';

/** Escapes control characters, so that names and values from users' files can't steer the terminal. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t])\p{Cc}/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

/** Writes a line to standard error. */
export function say(line: string): void {
  clearProgress();
  process.stderr.write(`${printable(line)}\n`);
}

export function warn(message: string): void {
  say(`warning: ${message}`);
}

function explain(error: unknown): string {
  if (error instanceof CommandError || error instanceof InputError || error instanceof OutputError)
    return error.message;
  const { errno, path, stack } = error as NodeJS.ErrnoException;
  const cause = errno === undefined ? undefined : getSystemErrorMap().get(errno)?.[1];
  return cause ? `${path === undefined ? '' : `${path}: `}${cause}.` : (stack ?? String(error));
}

/** Prints why a command failed, and returns its exit status. */
export function reportFailure(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  say(`error: ${explain(error)}`);
  return error instanceof CommandError ? error.status : EXIT.failed;
}
