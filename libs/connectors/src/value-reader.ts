import type { Batch } from '#batch';
import { compileKey } from '#operators';
import { compileItemPath } from '#query';

export type ReadValue = (batch: Batch, row: number) => string;

/** Reads values at paths that a user has given, and notes those that find nothing, since they may be misspelt. */
export class ValueReader {
  readonly #missed = new Set<string>();

  constructor(private readonly noun: 'item' | 'result') {}

  /** It gives "" for a missing value. */
  of(path: string): ReadValue {
    const read = compileKey(compileItemPath(path));
    return (batch, row) => {
      const text = read(batch, row);
      if (text === '') this.#missed.add(path);
      return text;
    };
  }

  warnings(): string[] {
    return [...this.#missed].map((path) => `some ${this.noun}s have no value at "${path}"`);
  }
}
