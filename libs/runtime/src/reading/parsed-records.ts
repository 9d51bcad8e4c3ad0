import type { Batch } from '#batch';
import { covers, type FieldChoice, type ParsedPart } from '#formats';

/** The rows of a source's parsed batch that went into one record. */
interface Parse {
  readonly part: Pick<ParsedPart, 'batch' | 'fields' | 'wanted'>;
  readonly rows: readonly number[];
}

const parses = new WeakMap<Buffer, Parse>();

/** Notes which rows a new record of items holds, so that queries in the same pipeline need not parse it again. */
export function noteParse(record: Buffer, part: Parse['part'], rows: readonly number[]): void {
  parses.set(record, { part, rows });
}

/** Returns a record's items if this thread has already parsed them, with all the fields that are wanted now. */
export function parseOf(record: Buffer, choice: FieldChoice): Batch | undefined {
  const parse = parses.get(record);
  if (!parse) return undefined;
  const { batch, fields, wanted } = parse.part;
  if (wanted && !covers(wanted, choice.wanted)) return undefined;
  if (fields) choice.onFields(fields);
  return parse.rows.length === batch.length ? batch : batch.pick(Int32Array.from(parse.rows));
}
