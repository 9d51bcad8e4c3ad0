import type { Batch } from '#batch';

/** The place of a fault in an input. Binary formats have no lines. */
export interface InputPlace {
  readonly source: string;
  readonly line?: number;
  readonly column?: number;
}

/** Thrown for input that can't be read. The message names the input, the place and the cause. */
export class InputError extends Error {
  /** The place is copied with only its own members, so that the error can be sent to another thread. */
  readonly place: InputPlace;

  constructor(
    readonly reason: string,
    { source, line, column }: InputPlace,
  ) {
    super(
      `${source}${line === undefined ? '' : `, line ${line}`}${column === undefined ? '' : `, column ${column}`}: ${reason}`,
    );
    this.place = { source, line, column };
  }
}

/** Makes the error for a fault in an item that has already been parsed. */
export function errorInRow(reason: string, batch: Batch, row: number): InputError {
  const [, source, line] = /^(.*?)(?:, line (\d+))?$/s.exec(batch.locate(row)) ?? [];
  return new InputError(reason, { source, line: line === undefined ? undefined : Number(line) });
}
