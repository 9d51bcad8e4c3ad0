import { BatchBuilder, ByteWriter, toAtomic, type Batch, type Shape } from '#batch';
import { BoundedCache } from '#common';
import type { ExpectedColumn } from '#plan';
import { EVERYTHING } from '../../reading/wanted.js';
import { isJsonNumber } from '../../text/json-text.js';
import { ColumnOrder } from '../../writing/column-order.js';
import { columnsOf, jsonArrayOf, type ShapeColumn } from '../../writing/shape-columns.js';
import { withShortFloats } from '../../writing/short-floats.js';
import {
  copyOrConvert,
  linesWriter,
  OutputError,
  type RowProgram,
  type WriterOptions,
  type WriteValue,
} from '../../writing/writer.js';
import { batchOf } from '../avro/items.js';
import type { Packet, PacketWriter } from '../avro/packet.js';
import type { AvroSchema } from '../avro/schema.js';
import { cellOf, quoted, textCell } from './csv-cells.js';
import { hasFixedColumns, rowsOfPackets } from './packet-rows.js';

/** Unless the output is live, the header waits until this many results have shown their columns. */
const LOOK_AHEAD_RESULTS = 10_000;
/** The approximate memory that a shape takes for each of its cells. */
const SHAPE_CELL_BYTES = 400;
const ATTRIBUTE_NAME = /^@[\p{L}\p{N}_.-]+$/u;

/** Returns the function that writes a column's cell, or undefined if it is always empty. A list is a JSON array. */
function fillOf({ leaves, isList, isInEmptyList }: ShapeColumn): WriteValue | undefined {
  if (leaves.length === 0 && !isInEmptyList) return undefined;
  if (isList) return (cells, base, out) => out.text(quoted(jsonArrayOf(leaves, cells, base)));
  const [{ firstCell, type }] = leaves;
  return copyOrConvert(firstCell, isJsonNumber, (text) => cellOf(text, type));
}

function refuseValues(path: string, leaves: readonly Shape[]): WriteValue {
  return (cells, base) => {
    if (leaves.every(({ firstCell, type }) => toAtomic(cells.text(base, firstCell), type) === undefined)) return;
    throw new OutputError(
      `A result has "${path}", which the CSV header, taken from the first results, lacks. Name the columns in the query, or use the format ndjson or xml.`,
    );
  };
}

/** Writes an empty only cell as "", because readers would skip a blank line. */
function neverBlank(fill: WriteValue | undefined): WriteValue {
  return (cells, base, out) => {
    const start = out.length;
    fill?.(cells, base, out);
    if (out.length === start) out.text('""');
  };
}

function compileRow(columns: readonly string[], shape: Shape, program: RowProgram): void {
  const unwritten = columnsOf(shape);
  columns.forEach((path, i) => {
    const found = unwritten.get(path);
    const fill = found && fillOf(found);
    unwritten.delete(path);
    if (i > 0) program.text(',');
    if (columns.length === 1) program.value(neverBlank(fill));
    else if (fill) program.value(fill);
  });
  for (const [path, { leaves }] of unwritten) if (leaves.length > 0) program.value(refuseValues(path, leaves));
}

/** Copies results, since they may share the memory of their whole batch of items, which is too much to hold on to. */
function detached(results: Batch, text: ByteWriter): Batch {
  const builder = new BatchBuilder(text);
  for (let row = 0; row < results.length; row++) {
    builder.copy(results.shape(row), results.cells, results.bases[row]);
    builder.endItem();
  }
  return builder.toBatch(() => 'a result');
}

function itemsOf(packets: readonly Packet[]): Batch {
  return batchOf(packets, EVERYTHING, () => 'a result');
}

const rowWriters = new BoundedCache<(results: Batch) => Buffer>(1000);

export class CsvWriter implements PacketWriter {
  readonly head = Buffer.alloc(0);
  /** The results that wait for the header, as functions that write them. */
  readonly #held: (() => Buffer)[] = [];
  readonly #heldSchemas = new Set<AvroSchema>();
  readonly #heldShapes = new Set<Shape>();
  #heldCount = 0;
  #heldBytes = 0;
  /** The header's columns. They are undefined while results wait for the header. */
  #columns: readonly string[] | undefined;
  #writeRows!: (results: Batch) => Buffer;

  constructor(
    private readonly expected: readonly ExpectedColumn[],
    private readonly options: WriterOptions,
  ) {}

  write(results: Batch): Buffer {
    if (this.#columns) return this.#writeRows(results);
    if (results.length > 0) this.#hold(results);
    return this.#startIfDue();
  }

  writePackets(packets: readonly Packet[]): Buffer | undefined {
    if (this.#columns) return rowsOfPackets(this.#columns, packets);
    if (!packets.every(({ envelope }) => hasFixedColumns(envelope.schema))) return undefined;
    for (const packet of packets) {
      const { schema } = packet.envelope;
      if (!this.#heldSchemas.has(schema)) this.#heldShapes.add(itemsOf([packet]).shape(0));
      this.#heldSchemas.add(schema);
      this.#heldBytes += packet.bytes.length;
    }
    this.#heldCount += packets.length;
    this.#held.push(() => this.writePackets(packets) ?? this.#writeRows(withShortFloats(itemsOf(packets))));
    return this.#startIfDue();
  }

  close(): Buffer[] {
    return this.#columns ? [] : [this.#start()];
  }

  #hold(results: Batch): void {
    const text = new ByteWriter();
    const batch = detached(results, text);
    this.#held.push(() => this.#writeRows(batch));
    this.#heldCount += batch.length;
    this.#heldBytes += text.length;
    for (const shape of batch.shapes) {
      if (!this.#heldShapes.has(shape)) this.#heldBytes += shape.endCell * SHAPE_CELL_BYTES;
      this.#heldShapes.add(shape);
    }
  }

  #startIfDue(): Buffer {
    const { isLive, lookAheadBytes = Infinity } = this.options;
    const hasEnough = this.#heldCount > (isLive ? 0 : LOOK_AHEAD_RESULTS) || this.#heldBytes > lookAheadBytes;
    return hasEnough ? this.#start() : this.head;
  }

  #start(): Buffer {
    const order = new ColumnOrder(this.expected, this.options.isLive);
    for (const shape of this.#heldShapes) order.add(shape);
    this.#heldShapes.clear();
    const columns = order.paths();
    this.#columns = columns;
    this.#writeRows = rowWriters.get(JSON.stringify(columns), () =>
      linesWriter((shape, program) => compileRow(columns, shape, program)),
    );
    const header = columns.map((path) => (ATTRIBUTE_NAME.test(path) ? path : textCell(path))).join(',');
    const rows = this.#held.splice(0).map((write) => write());
    return Buffer.concat([Buffer.from(columns.length > 0 ? `${header}\n` : ''), ...rows]);
  }
}
