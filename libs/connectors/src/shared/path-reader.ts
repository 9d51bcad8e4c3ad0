import type { Batch } from '#batch';
import { compileTexts } from '#operators';
import { compileItemPath } from '#query';

const WARNINGS_MAX = 10;

export type ReadValue = (batch: Batch, row: number) => string;

/** Adds to a connector's warnings. Only the latest few are kept, and each only once. */
export function withWarnings(warnings: readonly string[], more: readonly string[]): string[] {
  return [...new Set([...warnings, ...more])].slice(-WARNINGS_MAX);
}

/** Reads values at paths that a user has given, and notes the paths that find nothing, since they may be misspelt. */
export class PathReader {
  /** Whether any path is read. If none is, whole packets need not be decoded. */
  needsFields = false;
  readonly #missing = new Set<string>();
  readonly #unformatted = new Set<string>();

  constructor(private readonly noun: 'item' | 'result') {}

  /** Returns a path's reader, which gives "" for no value and a list for several. `format` may refuse a value. */
  of(path: string, format: (text: string) => string | undefined = String): ReadValue {
    this.needsFields = true;
    const read = compileTexts(compileItemPath(path));
    const write = (text: string): string => {
      const written = format(text);
      if (written === undefined) this.#unformatted.add(path);
      return written ?? text;
    };
    return (batch, row) => {
      const texts = read(batch, row).filter((text) => text !== '');
      if (texts.length === 0) this.#missing.add(path);
      return texts.map(write).join(', ');
    };
  }

  warnings(): string[] {
    return [
      ...[...this.#missing].map((path) => `some ${this.noun}s have no value at "${path}"`),
      ...[...this.#unformatted].map((path) => `some values at "${path}" are no numbers, and are shown as they are`),
    ];
  }
}
