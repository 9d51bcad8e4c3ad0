import { declarationOf, type Label } from '#batch';
import { conversionFactor, converterFor, statedUnit } from '#sky';
import { framing } from '../coordinates/coordinate-system.js';
import { ColumnMismatch, type ColumnBinding, type RecordBinding } from './binding.js';

type InheritedLabel = Pick<Label, 'unit' | 'coordinateSystem' | 'timeSystem' | 'xtype' | 'dates'>;

/** What an input declares and its column leaves open, by the column's path. It is stored with the items. */
export type InheritedLabels = ReadonlyMap<string, InheritedLabel>;

/** Converts a value to its column's unit. */
export type Converter = (value: number) => number;

/** How the declarations of one shape of items are brought in line with a stream's columns. */
interface UnitAdjustments {
  /** The converters of the values whose unit is not their column's. */
  readonly converters: Map<ColumnBinding, Converter>;
  readonly inherited: Map<string, InheritedLabel>;
}

function converterOf({ column, path }: ColumnBinding, { unit }: Label): Converter | undefined {
  const from = statedUnit(unit);
  const to = statedUnit(column.unit);
  const factor = from === undefined || to === undefined ? 1 : conversionFactor(from, to);
  if (factor === 1) return undefined;
  if (factor !== undefined && (column.type === 'real' || column.type === 'double')) return converterFor(factor);
  const reason =
    factor === undefined ? 'no factor is known between them' : 'only real and double columns are converted';
  throw new ColumnMismatch(
    `"${path}" has the unit ${from}, but its column has the unit ${to}, and ${reason}. To take the values as they are, give the option units=ignore.`,
  );
}

function inheritedBy({ column, path }: ColumnBinding, label: Label): InheritedLabel {
  const { unit, frame = 'ICRS', coordinateSystem, timeSystem, xtype, dates } = label;
  const own = framing(column).frame;
  if (coordinateSystem && own !== undefined && own !== frame)
    throw new ColumnMismatch(
      `"${path}" has the frame ${frame}, but its column's UCD or name says ${own}. To take the values as they are, give the option frames=ignore.`,
    );
  const isUnitOpen = !statedUnit(column.unit) && statedUnit(unit) !== undefined;
  return { ...(isUnitOpen && { unit }), coordinateSystem, timeSystem, xtype, dates };
}

/** Compares an item's units and frames with its columns'. Throws a ColumnMismatch if they can't be converted. */
export function reconcile(
  { fields }: RecordBinding,
  found: UnitAdjustments = { converters: new Map(), inherited: new Map() },
): UnitAdjustments {
  for (const binding of fields) {
    for (const record of binding.records) reconcile(record, found);
    if (binding.column.columns || binding.nodes.length === 0) continue;
    const label = declarationOf(binding.nodes[0]);
    const converter = converterOf(binding, label);
    if (converter) found.converters.set(binding, converter);
    const inherited = inheritedBy(binding, label);
    if (Object.values(inherited).some(Boolean)) found.inherited.set(binding.path, inherited);
  }
  return found;
}
