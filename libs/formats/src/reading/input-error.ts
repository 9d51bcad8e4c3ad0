import type { Batch } from '#batch';

/** Where in an input a fault is. Binary formats have no lines. */
export interface InputPlace {
  readonly source: string;
  readonly line?: number;
  readonly column?: number;
}

/** Input that can't be read. The message names the source, the place and the cause. */
export class InputError extends Error {
  /** A copy with only these members, so that the error can be sent to another thread. */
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

/** A fault in an item that has been read. */
export function errorInRow(reason: string, batch: Batch, row: number): InputError {
  const [, source, line] = /^(.*?)(?:, line (\d+))?$/s.exec(batch.locate(row)) ?? [];
  return new InputError(reason, { source, line: line === undefined ? undefined : Number(line) });
}
