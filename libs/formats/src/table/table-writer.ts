import type { Batch } from '#batch';
import { VALUE_ELEMENT, type ExpectedColumn } from '#plan';
import type { WriteSupport } from '../format.js';
import { OutputError, type FormatWriter, type WriterOptions } from '../writing/writer.js';
import type { Chunk } from './chunk.js';
import { TableCollector } from './collector.js';
import { chooseColumn, describeMismatch, isPlainText, type IntegerStorage, type OutputColumn } from './columns.js';
import { Spool } from './spool.js';

const NOTHING = Buffer.alloc(0);
const COLUMNS_MAX = 10_000;

/** A table of results whose columns have been chosen. */
export interface OutputTable {
  readonly columns: readonly OutputColumn[];
  /** The results that the columns were chosen for. Unless the table is live, that is all of them. */
  readonly chunks: Iterable<Chunk>;
  readonly isLive: boolean;
  readonly warn: (message: string) => void;
}

export interface TableEncoder {
  readonly header: Buffer;
  rows(chunk: Chunk): Iterable<Buffer>;
  end(): Iterable<Buffer>;
}

export interface TableFormat {
  readonly name: string;
  readonly columnsMax?: number;
  readonly storage: IntegerStorage;
  encoder(table: OutputTable): TableEncoder;
}

interface StartedTable {
  readonly columns: ReadonlyMap<string, OutputColumn>;
  readonly encoder: TableEncoder;
}

/** Writes a format whose header has the columns' types. All results decide them, or the first ones if it is live. */
class TableWriter implements FormatWriter {
  readonly head = NOTHING;
  readonly #collector: TableCollector;
  readonly #spool = new Spool();
  #started: StartedTable | undefined;
  #isDiscarded = false;

  constructor(
    private readonly format: TableFormat,
    expected: readonly ExpectedColumn[],
    private readonly options: WriterOptions,
  ) {
    this.#collector = new TableCollector(expected, options.isLive);
  }

  write(results: Batch): Buffer {
    if (this.options.isLive) return this.#writeLive([...this.#chunksOf(results), ...this.#collector.flush()]);
    for (const chunk of this.#chunksOf(results)) this.#spool.add(chunk);
    return NOTHING;
  }

  *close(): Generator<Buffer> {
    if (this.#isDiscarded) return;
    try {
      yield* this.#started ? this.#started.encoder.end() : this.#wholeTable();
    } finally {
      this.discard();
    }
  }

  discard(): void {
    this.#isDiscarded = true;
    this.#spool.discard();
  }

  *#wholeTable(): Generator<Buffer> {
    for (const chunk of this.#collector.flush()) this.#spool.add(chunk);
    const { encoder } = this.#start(this.#spool);
    yield encoder.header;
    for (const chunk of this.#spool) yield* encoder.rows(chunk);
    yield* encoder.end();
  }

  *#chunksOf(results: Batch): Generator<Chunk> {
    for (const chunk of this.#collector.add(results)) {
      this.#requireColumns(this.#collector.order.foundCount);
      yield chunk;
    }
    this.#requireColumns(this.#collector.order.foundCount);
    this.#requireAgreement();
  }

  /** Refuses values in several units or frames. A column has only one, so some of them would be misread. */
  #requireAgreement(): void {
    const { mixed } = this.#collector;
    if (!mixed) return;
    if (!this.#started) this.discard();
    throw new OutputError(
      `The column "${mixed.path}" has values in ${mixed.disagreement}. Convert them in the query, or give each kind a column of its own.`,
    );
  }

  #requireColumns(count: number): void {
    const { name, columnsMax = COLUMNS_MAX } = this.format;
    if (count <= columnsMax) return;
    if (!this.#started) this.discard();
    throw new OutputError(
      `The results have more than ${columnsMax} columns, which is the limit for ${name}. Name fewer in the query, or use another format.`,
    );
  }

  #start(chunks: Iterable<Chunk>): StartedTable {
    const { isLive, warn = () => undefined } = this.options;
    const { order, rowCount } = this.#collector;
    const paths = order.paths();
    this.#requireColumns(paths.length);
    // A table without columns is not valid in every format, and would lose its number of rows.
    const columns = (paths.length > 0 ? paths : [VALUE_ELEMENT]).map((path) => {
      const profile = this.#collector.profileOf(path);
      return chooseColumn(path, profile, { rowCount, isLive, storage: this.format.storage });
    });
    for (const column of columns) if (isLive && isPlainText(column)) this.#collector.settleAsText(column.path);
    const encoder = this.format.encoder({ columns, chunks, isLive, warn });
    return (this.#started = { columns: new Map(columns.map((column) => [column.path, column])), encoder });
  }

  #writeLive(chunks: readonly Chunk[]): Buffer {
    if (chunks.length === 0) return NOTHING;
    const isFirst = !this.#started;
    const { columns, encoder } = this.#started ?? this.#start(chunks);
    for (const path of new Set(chunks.flatMap((chunk) => [...chunk.columns.keys()])))
      this.#requireFit(path, columns.get(path));
    return Buffer.concat([isFirst ? encoder.header : NOTHING, ...chunks.flatMap((chunk) => [...encoder.rows(chunk)])]);
  }

  #requireFit(path: string, column: OutputColumn | undefined): void {
    const profile = this.#collector.profileOf(path);
    const lack =
      Object.keys(profile.samples).length > 0 ? 'has a value, but no column in the first results' : undefined;
    const fault = column ? describeMismatch(column, profile) : lack;
    if (fault === undefined) return;
    throw new OutputError(
      `"${path}" ${fault}. Live ${this.format.name} can't change its header. Name the columns and CAST them in the query, declare the stream's columns, use the format ndjson or xml, or get the results once they are complete.`,
    );
  }
}

export function tableWriting(format: TableFormat): WriteSupport {
  return { create: ({ columns }, options) => new TableWriter(format, columns, options), isTyped: true };
}
