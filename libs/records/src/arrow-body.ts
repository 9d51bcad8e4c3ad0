import { BoundedCache } from '#common';
import { arrowArray, arrowStream, flechette } from '#formats';

const END_MARK = Buffer.from([0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]);
const PADDING = Buffer.alloc(7);

/** The Arrow buffers of some results. Each result has its shape's number and a list with the text of its cells. */
interface ResultBuffers {
  readonly shapeIds: Int32Array;
  readonly rowEnds: Int32Array;
  readonly cellEnds: Int32Array;
  readonly text: Buffer;
}

/** The schema and metadata that precede the buffers in a stream, cached by the buffers' sizes. */
const heads = new BoundedCache<Buffer>(2000);

function wholeStream({ shapeIds, rowEnds, cellEnds, text }: ResultBuffers): Buffer {
  const { field, int32, list, utf8 } = flechette();
  const fields = [field('shape', int32(), false), field('cells', list(utf8()), false)];
  const strings = arrowArray(utf8(), cellEnds.length - 1, { offsets: cellEnds, values: text });
  return arrowStream(fields, [
    arrowArray(fields[0].type, shapeIds.length, { values: shapeIds }),
    arrowArray(fields[1].type, shapeIds.length, { offsets: rowEnds, children: [strings] }),
  ]);
}

/** Returns an IPC stream in pieces. Its head is cached, since that takes far longer to write than a few results. */
export function arrowBodyOf(buffers: ResultBuffers): Uint8Array[] {
  const { shapeIds, rowEnds, cellEnds, text } = buffers;
  const pieces = [shapeIds, rowEnds, cellEnds, text].flatMap(({ buffer, byteOffset, byteLength }) => [
    new Uint8Array(buffer, byteOffset, byteLength),
    PADDING.subarray(0, -byteLength & 7),
  ]);
  const head = heads.get(`${shapeIds.length} ${cellEnds.length} ${text.length}`, () => {
    const rest = pieces.reduce((sum, { length }) => sum + length, END_MARK.length);
    // The head is copied, so that the cache keeps no other memory alive.
    return Buffer.from(new Uint8Array(wholeStream(buffers).subarray(0, -rest)).buffer);
  });
  return [head, ...pieces, END_MARK];
}
