import { array, container, record } from '../../formats/support/avro-files.js';
import { type Cell, type Fields } from './items.js';

/* The random items as Avro has them: every field is there, whole numbers are longs, and other numbers 32-bit floats. */

const NUMBER = ['null', 'long', 'float'];
const FIELD = [...NUMBER, array(NUMBER)];
const LEAVES = ['id', 'en', 'mag', 'name', 'seen', 'tag'];
const POINT_LEAVES = ['m', 'f'];

function byName<Value>(names: string[], valueOf: (name: string) => Value) {
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]));
}

const POINT = record(
  'pt',
  byName(POINT_LEAVES, () => FIELD),
);
const PHOTON = record('photon', { ...byName(LEAVES, () => FIELD), pt: array(POINT) });

function numbersIn(field: Fields[string]): Cell | Cell[] {
  if (Array.isArray(field)) return field.map(numbersIn) as Cell[];
  const cell = (field ?? null) as Cell;
  return cell?.bare && cell.text !== 'NaN' ? cell : null;
}

/** Leaves the numbers of an item, and makes all else null. */
export function withNumbersOnly(item: Fields): Fields {
  const points = (item.pt as Fields[]).map((point) => byName(POINT_LEAVES, (name) => numbersIn(point[name])));
  return { ...byName(LEAVES, (name) => numbersIn(item[name])), pt: points };
}

function branchOf(field: Fields[string]): unknown {
  if (Array.isArray(field)) return { array: field.map(branchOf) };
  const cell = field as Cell;
  if (cell === null) return null;
  return cell.text.includes('.') ? { float: Number(cell.text) } : { long: BigInt(cell.text) };
}

export function printAvro(items: readonly Fields[]): Buffer {
  const values = items.map((item) => ({
    ...byName(LEAVES, (name) => branchOf(item[name])),
    pt: (item.pt as Fields[]).map((point) => byName(POINT_LEAVES, (name) => branchOf(point[name]))),
  }));
  return container(PHOTON, values, 'always');
}
