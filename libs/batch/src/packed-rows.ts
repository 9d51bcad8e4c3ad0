import type { Packr } from 'msgpackr';
import type { Batch } from './batch.js';
import { ByteWriter } from './byte-writer.js';
import { IntList } from './int-list.js';
import type { Label, Outline, Shape } from './shape.js';
import { storedBatch, storedShape } from './stored-batch.js';
import type { ValueType } from './values.js';

let loaded: Packr | undefined;

/** Loads the MessagePack library on first use, to keep the command quick to start. */
function packr(): Packr {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (loaded ??= new (require('msgpackr') as typeof import('msgpackr')).Packr({ useRecords: false }));
}

/** A text packs to its type. Other nodes pack to a name, children and, but for a plain element, their label. */
type PackedNode = ValueType | [name: string, children: PackedNode[], rest?: Partial<Label>];
/** `numbers` has each row's distance from the row before, its shape if there are several, and its cells' lengths. */
type Packed = [shapes: PackedNode[], numbers: number[], text: Buffer];

/** Rows, and how far each is from the first position of their record. */
export interface PlacedRows {
  readonly batch: Batch;
  readonly offsets?: Int32Array;
}

function packNode({ label, withPlaceholders: children, type }: Shape): PackedNode {
  if (label.kind === 'text') return type;
  const rest = Object.entries(label).filter(
    ([key, value]) => key !== 'name' && value !== undefined && !(key === 'kind' && value === 'element'),
  );
  const packed = children.map(packNode);
  return rest.length === 0 ? [label.name, packed] : [label.name, packed, Object.fromEntries(rest)];
}

function unpackNode(node: PackedNode): Outline {
  if (typeof node === 'string') return { kind: 'text', name: '', type: node };
  const [name, children, rest] = node;
  return { kind: 'element', name, ...rest, children: children.map(unpackNode) };
}

/** Serializes rows as MessagePack. Arrow's framing alone would outweigh the few rows that a live record has. */
export function packRows({ batch, offsets }: PlacedRows): Buffer {
  const { cells, bases, shapes, shapeIds } = batch;
  const numbers: number[] = [];
  const text = new ByteWriter();
  for (let row = 0; row < batch.length; row++) {
    numbers.push(offsets ? offsets[row] - (row > 0 ? offsets[row - 1] : 0) : 0);
    if (shapes.length > 1) numbers.push(shapeIds[row]);
    const { firstCell, endCell } = batch.shape(row);
    for (let cell = firstCell; cell < endCell; cell++) {
      const start = text.length;
      cells.copy(bases[row], cell, text);
      numbers.push(text.length - start);
    }
  }
  return packr().pack([shapes.map(packNode), numbers, text.view()] satisfies Packed);
}

export function unpackRows(bytes: Buffer): Required<PlacedRows> {
  const [packed, numbers, text] = packr().unpack(bytes) as Packed;
  const shapes = packed.map((node) => storedShape(unpackNode(node)));
  const offsets = new IntList();
  const shapeIds = new IntList();
  const ranges = new IntList(2 * numbers.length);
  for (let next = 0, offset = 0, at = 0; next < numbers.length;) {
    offsets.push((offset += numbers[next++]));
    const id = shapes.length > 1 ? numbers[next++] : 0;
    shapeIds.push(id);
    for (let cell = 0; cell < shapes[id].endCell; cell++) {
      ranges.push(at);
      ranges.push((at += numbers[next++]));
    }
  }
  return { batch: storedBatch(shapes, shapeIds.view(), ranges.view(), text, () => 'a row'), offsets: offsets.view() };
}
