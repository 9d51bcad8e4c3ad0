import { TEXT_TOKENS, type Label, type Outline } from '#batch';
import { framing } from '../../coordinates/coordinate-system.js';
import {
  BIT_READERS,
  floatReader,
  integerReader,
  LOGICAL_READER,
  maskedReader,
  stringReader,
  type Scaling,
} from '../../table/binary-values.js';
import { isUtf8String } from '../../text/utf8.js';
import type { ValueSlot } from './fits-cells.js';
import { FitsError, parseNumber, type FitsHeader } from './fits-header.js';
import { readColumnSystem, readNaming } from './fits-systems.js';
import type { FitsText } from './fits-text.js';

const TYPES: Record<string, { readonly declared: string; readonly bits: number }> = {
  L: { declared: 'boolean', bits: 8 },
  X: { declared: 'bit', bits: 1 },
  A: { declared: 'string', bits: 8 },
  B: { declared: 'uint8', bits: 8 },
  I: { declared: 'int16', bits: 16 },
  J: { declared: 'int32', bits: 32 },
  K: { declared: 'int64', bits: 64 },
  E: { declared: 'float32', bits: 32 },
  D: { declared: 'float64', bits: 64 },
  C: { declared: 'complex64', bits: 64 },
  M: { declared: 'complex128', bits: 128 },
};

const NUMBER = [TEXT_TOKENS.number.label];
const COMPLEX: Outline[] = ['re', 'im'].map((name) => ({ kind: 'element', name, children: NUMBER }));

/** The nodes of a row, and a slot for each of their cells. */
export interface RowValues {
  readonly nodes: Outline[];
  readonly slots: ValueSlot[];
}

/** Parses a whole number. It keeps all its digits if it is written without an exponent. */
function wholeNumber(text: string): bigint | undefined {
  const value = /^([+-]?\d+)(?:\.0*)?$/.exec(text)?.[1] ?? parseNumber(text);
  return typeof value === 'string' || Number.isInteger(value) ? BigInt(value) : undefined;
}

/** Returns what a header declares of a column, except for its type. */
export function readDeclaration(header: FitsHeader, number: number): Omit<Label, 'kind'> {
  const naming = readNaming(header, number);
  return { ...naming, ...framing(naming, readColumnSystem(header, number)) };
}

export function readScaling(header: FitsHeader, number: number): Scaling {
  return {
    scale: header.number(`TSCAL${number}`, 1),
    zero: header.number(`TZERO${number}`, 0),
    wholeZero: wholeNumber(header.text(`TZERO${number}`) ?? '0'),
    blank: wholeNumber(header.text(`TNULL${number}`) ?? ''),
  };
}

/** Returns the lengths that TDIM gives a cell's axes, with the fastest-varying axis first. */
export function readDimensions(header: FitsHeader, number: number): number[] | undefined {
  return /^\((\s*\d+\s*(?:,\s*\d+\s*)*)\)$/
    .exec(header.text(`TDIM${number}`) ?? '')?.[1]
    .split(',')
    .map(Number);
}

/** Returns the type that a column's values have after scaling. */
function declaredType(code: string, { scale, zero, wholeZero }: Scaling): string {
  const { declared, bits } = TYPES[code];
  if (scale === 1 && zero === 0) return declared;
  if (!'BIJK'.includes(code)) return code === 'E' ? 'float64' : code === 'C' ? 'complex128' : declared;
  if (scale !== 1 || wholeZero === undefined) return 'float64';
  if (code === 'B') return zero === -128 ? 'int8' : 'int64';
  return zero === 2 ** (bits - 1) ? `u${declared}` : 'int64';
}

/** A column of a binary table. Arrays of any dimension are a flat list of repeated fields. */
export class FitsColumn {
  readonly name: string;
  /** The letter of the column's type in TFORM. */
  readonly code: string;
  /** The number of elements in a cell of fixed size. What TDIM leaves of the cell is padding. */
  readonly elements: number;
  /** The column that says which of this one's values are missing. */
  mask: FitsColumn | undefined;
  /** For a variable-length array, the size of each of its descriptor's two numbers. */
  readonly descriptorBytes: number | undefined;
  readonly #repeat: number;
  readonly #label: Label;
  readonly #scaling: Scaling;
  /** The length of each string in an array of strings. */
  readonly #stringWidth: number | undefined;

  constructor(
    header: FitsHeader,
    number: number,
    /** The column's byte offset in a row. */
    readonly offset: number,
    private readonly text: FitsText,
  ) {
    const form = header.text(`TFORM${number}`) ?? '';
    const [, repeat, pointer, code] = /^(\d*)([PQ]?)([LXABIJKEDCM])/.exec(form.toUpperCase()) ?? [];
    if (code === undefined || (pointer !== '' && Number(repeat) > 1))
      throw new FitsError(`TFORM${number} is "${form}", which is no column type of a binary table.`);
    this.#repeat = Number(repeat || 1);
    this.descriptorBytes = pointer === '' || this.#repeat === 0 ? undefined : pointer === 'P' ? 4 : 8;
    this.code = code;
    this.#scaling = readScaling(header, number);
    this.#label = { kind: 'element', ...readDeclaration(header, number), declared: declaredType(code, this.#scaling) };
    this.name = this.#label.name;
    const dimensions = readDimensions(header, number);
    this.elements = Math.min(this.#repeat, dimensions?.reduce((product, length) => product * length) ?? Infinity);
    this.#stringWidth = (dimensions && dimensions.length > 1 && dimensions[0]) || undefined;
  }

  get width(): number {
    return this.descriptorBytes ? 2 * this.descriptorBytes : this.bytesOf(this.#repeat);
  }

  get elementsPerValue(): number {
    return (this.code === 'A' && this.#stringWidth) || 1;
  }

  bytesOf(elements: number): number {
    return Math.ceil((elements * TYPES[this.code].bits) / 8);
  }

  /** How many values this many elements make. */
  countOf(elements: number): number {
    if (this.code !== 'A') return elements;
    return this.#stringWidth ? Math.floor(elements / this.#stringWidth) : 1;
  }

  /** Whether each string in a cell of this column is UTF-8. */
  isUtf8(bytes: Buffer, start: number, end: number): boolean {
    const width = this.#stringWidth ?? end - start;
    for (let at = start; at < end; at += width) if (!isUtf8String(bytes, at, Math.min(end, at + width))) return false;
    return true;
  }

  /** Appends the values of `elements` elements that start at a byte offset. */
  addValues(elements: number, start: number, { nodes, slots }: RowValues): void {
    const { code } = this;
    const count = this.countOf(elements);
    if (count === 0 && elements > 0) throw new FitsError(`a string of "${this.name}" is shorter than its TDIM says.`);
    if (count === 0) return void nodes.push({ ...this.#label, array: true });
    const isList = count > 1 || (this.descriptorBytes !== undefined && code !== 'A');
    const isComplex = code === 'C' || code === 'M';
    const children = isComplex
      ? COMPLEX
      : [TEXT_TOKENS[code === 'A' ? 'string' : code === 'L' || code === 'X' ? 'boolean' : 'number'].label];
    const size = code === 'A' ? (this.#stringWidth ?? elements) : this.bytesOf(1) / (isComplex ? 2 : 1);
    const reader =
      code === 'A'
        ? stringReader(size, this.text.decode)
        : code === 'L'
          ? LOGICAL_READER
          : ('BIJK'.includes(code) ? integerReader : floatReader)(size, this.#scaling);
    for (let i = 0; i < count; i++) nodes.push({ ...this.#label, listed: isList || undefined, children });
    for (let i = 0; i < count * (isComplex ? 2 : 1); i++) {
      const offset = start + (code === 'X' ? i >> 3 : i * size);
      const plain = code === 'X' ? BIT_READERS[i & 7] : reader;
      const maskOffset = this.mask && this.mask.offset + (isComplex ? i >> 1 : i);
      slots.push({ offset, reader: maskOffset === undefined ? plain : maskedReader(plain, maskOffset - offset) });
    }
  }
}

/** Pairs each column with the NAME.mask in which astropy marks its missing values, and returns all but the masks. */
export function pairMasks(columns: readonly FitsColumn[]): FitsColumn[] {
  const byName = new Map(columns.map((column) => [column.name, column]));
  for (const column of columns) {
    const mask = byName.get(`${column.name}.mask`);
    if (mask?.code !== 'L' || (mask.descriptorBytes ?? column.descriptorBytes)) continue;
    if (mask.elements === column.countOf(column.elements)) column.mask = mask;
  }
  const masks = new Set(columns.map(({ mask }) => mask));
  return columns.filter((column) => !masks.has(column));
}
