import { Batch, ByteWriter, IntList, shapeOf, TextCells, type Outline } from '#batch';
import { arrowArray, arrowStream, flechette } from '#formats';
import { kindOf, seal, unseal } from './envelope.js';
import { decodePackets, encodePackets, type PacketsHeader } from './packets.js';
import { decodeParcel } from './parcel.js';

/** The shapes go in the header. The body is Arrow IPC: for each result, its shape's number and the text of its cells. */
export function encodeResults(results: Batch): Buffer {
  const { cells, bases, length, origin } = results;
  if (origin && length > 0) return seal('packets', ...encodePackets(origin, length));
  const [text, cellEnds, rowEnds] = [new ByteWriter(), new IntList(), new Int32Array(length + 1)];
  cellEnds.push(0);
  for (let row = 0; row < length; row++) {
    const { firstCell, endCell } = results.shape(row);
    for (let cell = firstCell; cell < endCell; cell++) {
      cells.copy(bases[row], cell, text);
      cellEnds.push(text.length);
    }
    rowEnds[row + 1] = cellEnds.length - 1;
  }
  const { field, int32, list, utf8 } = flechette();
  const fields = [field('shape', int32(), false), field('cells', list(utf8()), false)];
  const strings = arrowArray(utf8(), cellEnds.length - 1, { offsets: cellEnds.view(), values: text.view() });
  const columns = [
    arrowArray(fields[0].type, length, { values: results.shapeIds }),
    arrowArray(fields[1].type, length, { offsets: rowEnds, children: [strings] }),
  ];
  return seal(
    'results',
    results.shapes.map((shape) => shape.outline()),
    arrowStream(fields, columns),
  );
}

export function holdsResults(record: Buffer): boolean {
  return ['results', 'packets', 'parcel'].includes(kindOf(record));
}

export function decodeResults(record: Buffer): Batch {
  if (kindOf(record) === 'parcel') return decodeResults(decodeParcel(record).bytes);
  if (kindOf(record) === 'packets') return decodePackets(...unseal<PacketsHeader>('packets', record));
  const [outlines, body] = unseal<Outline[]>('results', record);
  // The copy aligns Arrow's buffers.
  const [shapes, rows] = flechette()
    .tableFromIPC(new Uint8Array(body))
    .children.map((column) => column.data[0]);
  const [strings] = rows.children;
  const [text, cellEnds] = [strings.values as Uint8Array, strings.offsets as Int32Array];
  const ranges = new Int32Array(2 * strings.length);
  for (let i = 0; i < ranges.length; i++) ranges[i] = cellEnds[(i + 1) >> 1];
  const cells = new TextCells(Buffer.from(text.buffer, text.byteOffset, text.length), ranges);
  const bases = (rows.offsets as Int32Array).subarray(0, rows.length).map((cell) => 2 * cell);
  return new Batch(
    cells,
    outlines.map(shapeOf),
    (shapes.values as Int32Array).subarray(0, rows.length),
    bases,
    () => 'a result',
  );
}
