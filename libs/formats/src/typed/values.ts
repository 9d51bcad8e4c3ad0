import {
  declarationOf,
  parseNumeric,
  toAtomic,
  withAsciiMinus,
  type Label,
  type Numeric,
  type Shape,
  type ValueType,
} from '#batch';
import type { ColumnSpec, DeclaredType } from '#plan';
import type { Encoder } from '../formats/avro/encoder.js';

const WHOLE = /^([+-]?\d+)(?:\.0*)?$/;
const TRUTH = /^(?:(true|t|1)|false|f|0)$/i;
const NOT_BASE64 = /[^A-Za-z0-9+/]/;
const NOT_HEX = /[^0-9a-f]/i;

/** The type that a value has in its input. */
export interface InputType extends Pick<Label, 'declared'> {
  readonly type: ValueType;
}

/** Writes a value, or returns what is wrong with it as a clause that follows "which". */
type Write = (out: Encoder, text: string, source: InputType, column: ColumnSpec) => string | undefined;

export function inputTypeOf(leaf: Shape): InputType {
  return { type: leaf.type, declared: declarationOf(leaf).declared };
}

/** Whether a value is missing. In a column of text or bytes, "NaN" is a value. */
export function isMissing(text: string, { type }: InputType, column?: ColumnSpec): boolean {
  if (type === 'number' || type === 'boolean') return toAtomic(text, type) === undefined;
  if (column?.type === 'text') return (type === 'untyped' ? text.trim() : text) === '';
  return column?.type === 'blob' ? text.trim() === '' : toAtomic(text, 'untyped') === undefined;
}

function whole(bits: number): Write {
  const end = 2 ** (bits - 1);
  return (out, text, { declared }, { type }) => {
    const [, digits] = WHOLE.exec(withAsciiMinus(text.trim())) ?? [];
    if (digits === undefined) return 'is no whole number';
    const value = parseNumeric(digits) as Numeric;
    if (value < -end || value >= end) return `is beyond the range of the type ${type}`;
    if (typeof value === 'bigint' && declared?.startsWith('float')) return 'is a float that may have lost digits';
    return void out.long(value);
  };
}

function floating(write: 'float' | 'double', round: (value: number) => number): Write {
  return (out, text, _, { type }) => {
    const value = round(Number(parseNumeric(text)));
    if (Number.isNaN(value)) return 'is no number';
    if (!Number.isFinite(value) && /\d/.test(text)) return `is beyond the range of the type ${type}`;
    return void out[write](value);
  };
}

const WRITERS: Record<Exclude<DeclaredType, 'record'>, Write> = {
  boolean(out, text) {
    const [found, truth] = TRUTH.exec(text.trim()) ?? [];
    return found === undefined ? 'is neither true nor false' : void out.byte(truth ? 1 : 0);
  },
  smallint: whole(16),
  integer: whole(32),
  bigint: whole(64),
  real: floating('float', Math.fround),
  double: floating('double', Number),
  text: (out, text, { type }) =>
    type === 'number' || type === 'boolean' ? `is a ${type}, not text` : void out.sized(Buffer.from(text)),
  blob(out, text, { type, declared }, { hex }) {
    const packed = text.replace(/\s+/g, '');
    if (type === 'number' || type === 'boolean') return `is a ${type}, not a blob`;
    if (hex && declared !== 'bytes')
      return packed.length % 2 === 1 || NOT_HEX.test(packed)
        ? 'is not hexadecimal'
        : void out.sized(Buffer.from(packed, 'hex'));
    const digits = packed.slice(0, packed.length - (packed.endsWith('==') ? 2 : packed.endsWith('=') ? 1 : 0));
    const isCut = digits.length % 4 === 1 || (digits.length < packed.length && packed.length % 4 > 0);
    return isCut || NOT_BASE64.test(digits) ? 'is not base64' : void out.sized(Buffer.from(digits, 'base64'));
  },
};

/** Writes a value that is not missing. If it doesn't fit, this returns the reason as a clause to follow "which". */
export function writeValue(out: Encoder, text: string, source: InputType, column: ColumnSpec): string | undefined {
  if (source.declared === 'bytes' && column.type !== 'blob') return 'is a blob';
  return WRITERS[column.type as keyof typeof WRITERS](out, text, source, column);
}
