import { ByteWriter, Literal, type Batch, type Cells, type Shape } from '#batch';
import { BoundedCache, oncePerObject } from '#common';

/** Turns a query's results into one document. */
export interface FormatWriter {
  /** The start of the document, which doesn't depend on the results. */
  readonly head: Buffer;
  write(results: Batch): Buffer;
  /** Returns the rest of the document. It comes in pieces, since a writer may have held back all results. */
  close(): Iterable<Buffer>;
  /** Frees what the writer holds for a document that won't be closed. */
  discard?(): void;
}

export interface WriterOptions {
  /** Results are written as they come, if the format allows it. */
  readonly isLive: boolean;
  /** How many results were left out before the first. */
  readonly before?: number;
  /** The CSV writer stops waiting for more columns once the results that it holds take about this much memory. */
  readonly lookAheadBytes?: number;
  /** Called with a warning when the format can't hold something as it is, so that it is written in another form. */
  readonly warn?: (message: string) => void;
}

/** Thrown for results that the chosen format can't hold. */
export class OutputError extends Error {}

/** A function that writes a value of the item at `base`. */
export type WriteValue = (cells: Cells, base: number, out: ByteWriter) => void;

/** Literals are shared, because the members of a list and the shapes of a stream repeat the same few texts. */
const literals = new BoundedCache<Literal>(4096);
const SHARED_CHARACTERS_MAX = 1024;

function literalOf(text: string): Literal {
  return text.length > SHARED_CHARACTERS_MAX ? new Literal(text) : literals.get(text, () => new Literal(text));
}

/** Builds the function that writes any result of one shape, from fixed texts and the values between them. */
export class RowProgram {
  readonly #texts: Literal[] = [];
  readonly #fills: WriteValue[] = [];
  #text = '';

  text(text: string): void {
    this.#text += text;
  }

  value(fill: WriteValue): void {
    this.#texts.push(literalOf(this.#text));
    this.#fills.push(fill);
    this.#text = '';
  }

  finish(): WriteValue {
    const texts = this.#texts;
    const fills = this.#fills;
    const last = literalOf(this.#text);
    return (cells, base, out) => {
      for (let i = 0; i < fills.length; i++) {
        out.literal(texts[i]);
        fills[i](cells, base, out);
      }
      out.literal(last);
    };
  }
}

/** Writes each result as a line, with a program that is made once for its shape. */
export function linesWriter(compile: (shape: Shape, program: RowProgram) => void): (results: Batch) => Buffer {
  const fillOf = oncePerObject((shape: Shape) => {
    const program = new RowProgram();
    compile(shape, program);
    program.text('\n');
    return program.finish();
  });
  return ({ shapes, shapeIds, bases, cells, length }) => {
    const fills = shapes.map(fillOf);
    const out = new ByteWriter(length * 160);
    for (let row = 0; row < length; row++) fills[shapeIds[row]](cells, bases[row], out);
    return out.view();
  };
}

/** Copies a cell's bytes if `isPlain` accepts them, and otherwise writes what `convert` makes of its text. */
export function copyOrConvert(
  cell: number,
  isPlain: (bytes: Buffer, start: number, end: number) => boolean,
  convert: (text: string) => string,
): WriteValue {
  return (cells, base, out) => {
    const start = out.length;
    cells.copy(base, cell, out);
    if (isPlain(out.bytes, start, out.length)) return;
    out.length = start;
    out.text(convert(cells.text(base, cell)));
  };
}
