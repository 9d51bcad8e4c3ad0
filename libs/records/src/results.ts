import { ByteWriter, IntList, storedBatch, storedShape, type Batch, type Outline, type Shape } from '#batch';
import { oncePerObject } from '#common';
import { EVERYTHING } from '#formats';
import { arrowBodyOf } from './arrow-body.js';
import { arrowBuffers } from './arrow-buffers.js';
import { decoding } from './damage.js';
import { kindOf, seal, sealPieces, unseal } from './envelope.js';
import { decodePackets, encodePackets, type PacketsHeader } from './packets.js';
import { decodeParcel } from './parcel.js';

/** The indexes, among the body's seven Arrow buffers, of the shapes' numbers, the cells' ends and the cells' text. */
const BUFFERS_READ = [1, 5, 6];

const outlineJsonOf = oncePerObject((shape: Shape) => JSON.stringify(shape.outline()));

/** Gathers results for one record. The shapes go in its header. The body is Arrow IPC: for each result, its shape's number and the text of its cells. */
export class ResultsBuilder {
  readonly #shapes = new Map<Shape, number>();
  readonly #text = new ByteWriter();
  readonly #shapeIds = new IntList();
  readonly #cellEnds = new IntList();
  readonly #rowEnds = new IntList();

  constructor() {
    this.#cellEnds.push(0);
    this.#rowEnds.push(0);
  }

  get length(): number {
    return this.#shapeIds.length;
  }

  get bytes(): number {
    return this.#text.length + 4 * (this.#cellEnds.length + 2 * this.length);
  }

  add({ shapes, shapeIds, cells, bases, length }: Batch): this {
    const known = this.#shapes;
    const text = this.#text;
    const cellEnds = this.#cellEnds;
    const ids = shapes.map((shape) => known.get(shape) ?? known.set(shape, known.size).size - 1);
    for (let row = 0; row < length; row++) {
      const { firstCell, endCell } = shapes[shapeIds[row]];
      for (let cell = firstCell; cell < endCell; cell++) {
        cells.copy(bases[row], cell, text);
        cellEnds.push(text.length);
      }
      this.#shapeIds.push(ids[shapeIds[row]]);
      this.#rowEnds.push(cellEnds.length - 1);
    }
    return this;
  }

  encode(): Buffer {
    const body = arrowBodyOf({
      shapeIds: this.#shapeIds.view(),
      rowEnds: this.#rowEnds.view(),
      cellEnds: this.#cellEnds.view(),
      text: this.#text.view(),
    });
    return sealPieces('results', `[${Array.from(this.#shapes.keys(), outlineJsonOf).join()}]`, body);
  }
}

/** Encodes a batch as one record. Results that are whole packets keep their published bytes. */
export function encodeResults(results: Batch): Buffer {
  const { length, origin } = results;
  return origin && length > 0
    ? seal('packets', ...encodePackets(origin, length))
    : new ResultsBuilder().add(results).encode();
}

export function holdsResults(record: Buffer): boolean {
  return ['results', 'packets', 'parcel'].includes(kindOf(record));
}

function fromArrow(outlines: readonly Outline[], body: Buffer): Batch {
  const [shapeIds, ends, text] = arrowBuffers(body, BUFFERS_READ);
  const cellEnds = new Int32Array(ends);
  const ranges = new Int32Array(2 * (cellEnds.length - 1));
  for (let i = 0; i < ranges.length; i++) ranges[i] = cellEnds[(i + 1) >> 1];
  const shapes = outlines.map(storedShape);
  return storedBatch(shapes, new Int32Array(shapeIds), ranges, new Uint8Array(text), () => 'a result');
}

/** Decodes a record of results. Those that are whole packets may lack the fields that aren't wanted. */
export function decodeResults(record: Buffer, wanted = EVERYTHING): Batch {
  if (kindOf(record) === 'parcel') return decodeResults(decodeParcel(record).bytes, wanted);
  if (kindOf(record) === 'packets')
    return decodePackets(...unseal<PacketsHeader>('packets', record), { wanted, onFields: () => undefined });
  return decoding(() => fromArrow(...unseal<Outline[]>('results', record)));
}
