import type { DataType } from '../../table/table-column.js';
import { TextColumn } from '../../table/text-rows.js';
import { attribute, VotableError, type Attributes } from './votable-markup.js';
import type { Systems } from './votable-systems.js';

const DATATYPES = new Map<string, readonly [declared: DataType, bits: number]>([
  ['boolean', ['boolean', 8]],
  ['bit', ['bit', 1]],
  ['unsignedByte', ['uint8', 8]],
  ['short', ['int16', 16]],
  ['int', ['int32', 32]],
  ['long', ['int64', 64]],
  ['char', ['string', 8]],
  ['unicodeChar', ['string', 16]],
  ['float', ['float32', 32]],
  ['double', ['float64', 64]],
  ['floatComplex', ['complex64', 64]],
  ['doubleComplex', ['complex128', 128]],
]);

/** A column as a FIELD declares it. Arrays are flat lists, and the first dimension of a char array is a string. */
export class VotableField {
  readonly column: TextColumn;
  /** The number of bits of an element in a binary stream. A string's elements are its characters. */
  readonly bits: number;
  readonly isVariable: boolean;
  /** The number of elements or, in an array of variable length, the number in each step of its last dimension. */
  readonly elements: number;
  readonly isList: boolean;
  /** The length of each string in an array of strings. */
  readonly stringWidth: number | undefined;

  constructor(
    private readonly attributes: Attributes,
    number: number,
    readonly systems: Systems,
    /** The value that stands for a missing one. */
    private readonly blank?: string,
  ) {
    const { datatype = '', arraysize = '', unit, ucd, xtype } = attributes;
    const name = attributes.name || attributes.ID || `column${number}`;
    const [declared, bits = 0] = DATATYPES.get(datatype) ?? [];
    if (declared === undefined) {
      const found = datatype ? `the unknown datatype "${datatype}"` : 'no datatype';
      throw new VotableError(`the field "${name}" has ${found}. Use one of: ${[...DATATYPES.keys()].join(', ')}.`);
    }
    const sizes = (arraysize.trim() || '1').split('x');
    if (!sizes.every((size, i) => (i < sizes.length - 1 ? /^[1-9]\d{0,8}$/ : /^(?:\d{1,9}|\d*\*)$/).test(size)))
      throw new VotableError(`the field "${name}" has the arraysize "${arraysize}". Write it as in 3, 2x3, 8* or *.`);
    this.bits = bits;
    this.isVariable = arraysize.includes('*');
    this.elements = sizes.reduce((product, size) => product * (size.endsWith('*') ? 1 : Number(size)), 1);
    this.isList = declared === 'string' ? sizes.length > 1 : this.isVariable || this.elements !== 1;
    this.stringWidth = declared === 'string' && this.isList ? Number(sizes[0]) : undefined;
    this.column = new TextColumn({ name, declared, unit, ucd, xtype, ...systems }, this.isList, blank);
  }

  /** astropy counts the steps of an array instead of its elements, gives each bit a byte, and reads `4*` as `4x*`. */
  get isMiscountedByAstropy(): boolean {
    const { type } = this.column;
    return this.isVariable && type !== 'string' && (type === 'bit' || this.attributes.arraysize?.trim() !== '*');
  }

  /** Writes a FIELD with all that matters for reading it again. `ref` is the ID of its COOSYS or TIMESYS. */
  toXml(ref: string | undefined): string {
    const kept = ['datatype', 'arraysize', 'unit', 'ucd', 'xtype'].map((name) =>
      attribute(name, this.attributes[name]),
    );
    const start = `<FIELD${attribute('name', this.column.name)}${kept.join('')}${attribute('ref', ref)}`;
    return this.blank ? `${start}><VALUES${attribute('null', this.blank)}/></FIELD>` : `${start}/>`;
  }
}
