import { ValueError, FUNCTIONS, type BuiltinFunction } from '#functions';
import { QueryError, type Expr } from '#plan';
import { call, literal, numberIn, strictly } from '../expressions/build.js';
import { columnTypeOf } from './parse-stream.js';
import type { TypeName } from './syntax.js';

const INTEGER_BITS = { smallint: 16, integer: 32, bigint: 64 };
/** FLOAT(p) is a REAL up to this precision, which counts binary digits. */
const REAL_PRECISION_MAX = 24;
/** This limit is the same as in Postgres. */
const NUMERIC_PRECISION_MAX = 1000;

/** Builds a cast to a type of limited range. A constant that the type can't hold is refused at once. */
function narrowed(name: string, value: Expr, limits: readonly number[], { at }: TypeName): Expr {
  const constant = numberIn(value);
  try {
    if (constant !== undefined) (FUNCTIONS.get(name) as BuiltinFunction).call(constant, ...limits);
  } catch (error) {
    throw error instanceof ValueError ? new QueryError(`This cast can't work: ${error.message}.`, at) : error;
  }
  return call(name, value, ...limits.map(literal));
}

/** CHAR alone is CHAR(1). Shorter text isn't padded. */
function castToText(value: Expr, { text, sizes, isVarying, at }: TypeName): Expr {
  const length = sizes.at(0) ?? (/^char(?:acter)?$/i.test(text) && !isVarying ? 1 : undefined);
  if (length === 0) throw new QueryError(`The length of ${text} is at least 1.`, at);
  return strictly([value], ([own]) =>
    length === undefined ? call('xs:string', own) : call('substring', own, literal(1), literal(length)),
  );
}

function castToDecimal(value: Expr, type: TypeName): Expr {
  if (type.sizes.length === 0) return call('xs:decimal', value);
  const [precision, scale = 0] = type.sizes;
  if (precision < 1 || Math.max(precision, scale) > NUMERIC_PRECISION_MAX)
    throw new QueryError(`The precision of ${type.text} is from 1 to ${NUMERIC_PRECISION_MAX}.`, type.at);
  return narrowed('sql:decimal', value, [precision, scale], type);
}

export function castTo(type: TypeName, value: Expr): Expr {
  const columnType = columnTypeOf(type);
  const name = type.text.toLowerCase();
  if (columnType === 'blob' || columnType === 'record' || name === 'timestamp' || name === 'date')
    throw new QueryError(`Nothing can be cast to ${type.text}. For a date, use time:mjd().`, type.at);
  if (columnType === 'boolean') return call('sql:boolean', value);
  if (columnType === 'text') return castToText(value, type);
  if (name === 'numeric' || name === 'decimal') return castToDecimal(value, type);
  if (columnType === 'real' || (name === 'float' && type.sizes[0] <= REAL_PRECISION_MAX))
    return narrowed('sql:real', value, [], type);
  if (columnType === 'double') return call('xs:double', value);
  return narrowed('sql:integer', value, [name === 'tinyint' ? 8 : INTEGER_BITS[columnType]], type);
}
