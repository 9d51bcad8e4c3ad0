import type { Batch } from '#batch';
import { compileTexts } from '#operators';
import { compileItemPath } from '#query';

export type ReadValue = (batch: Batch, row: number) => string;

/** Reads values at paths that a user has given, and notes those that find nothing, since they may be misspelt. */
export class ValueReader {
  /** Unless it is set, whole packets need not be decoded for it. */
  needsFields = false;
  readonly #missing = new Set<string>();
  readonly #unformatted = new Set<string>();

  constructor(private readonly noun: 'item' | 'result') {}

  /** It gives "" for a missing value, and several values as a list. `format` gives undefined for what is no number. */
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
