import {
  declarationOf,
  parseNumeric,
  textOf,
  toAtomic,
  type Batch,
  type Field,
  type Label,
  type Outline,
  type Shape,
} from '#batch';
import { leavesOf } from './leaves.js';

const SAMPLES_MAX = 3;
const SAMPLE_CHARACTERS_MAX = 60;
const PATHS_MAX = 10_000;
const ITEMS_MAX = 10_000;
/** No further batch is read after this many values, so that items with large arrays are described quickly. */
const VALUES_MAX = 2_000_000;

interface PathDescription {
  readonly path: string;
  /** The declared type, or else what the values looked like. Absent if all were missing. */
  type?: string;
  readonly unit?: string;
  readonly ucd?: string;
  repeated: boolean;
  /** How many of the items have a value at this path. */
  present: number;
  readonly samples: string[];
}

export interface Description {
  /** How many items were looked at. */
  items: number;
  /** The paths from `stream(...)` to the items, if they have names. */
  readonly itemPaths: string[];
  readonly paths: PathDescription[];
}

function typeOfText(text: string, { type }: Shape): string {
  if (type === 'boolean') return type;
  if (parseNumeric(text) === undefined) return 'text';
  return /^\s*[+-]?\d+\s*$/.test(text) ? 'integer' : 'number';
}

function widen(known: string | undefined, found: string): string {
  if (known === undefined || known === found) return found;
  return [known, found].every((type) => type === 'integer' || type === 'number') ? 'number' : 'text';
}

function describeValues(described: PathDescription, leaves: readonly Shape[], batch: Batch, row: number): void {
  let isPresent = false;
  for (const leaf of leaves) {
    const value = toAtomic(batch.cells.text(batch.bases[row], leaf.firstCell), leaf.type);
    if (value === undefined) continue;
    isPresent = true;
    described.type = declarationOf(leaf).declared ?? widen(described.type, typeOfText(textOf(value), leaf));
    const sample = textOf(value).trim().slice(0, SAMPLE_CHARACTERS_MAX);
    if (described.samples.length < SAMPLES_MAX && !described.samples.includes(sample)) described.samples.push(sample);
  }
  described.present += Number(isPresent);
  described.repeated ||= leaves.length > 1 || leaves[0].parent?.label.listed === true;
}

/** Starts a path's description, before any value. The parts of a complex number inherit their column's unit. */
function undescribed(path: string, own: Label | undefined, parent?: Label): PathDescription {
  const { unit, ucd } = { ...parent, ...own };
  return {
    path,
    type: own?.declared,
    unit,
    ucd,
    repeated: own?.listed === true || own?.array === true,
    present: 0,
    samples: [],
  };
}

/** Describes a table's columns from their declarations alone. */
function describeColumns(columns: readonly (Outline | Field)[], prefix = '', parent?: Label): PathDescription[] {
  return columns.flatMap((column) => {
    const { kind, name, declared, children = [] } = column;
    if (kind === 'text') return declared ? [undescribed(prefix.slice(0, -1), column, parent)] : [];
    const path = `${prefix}${kind === 'attribute' ? '@' : ''}${name}`;
    const parts = describeColumns(children, `${path}/`, column);
    return parts.length > 0 ? parts : [undescribed(path, column, parent)];
  });
}

/**
 * Describes the paths, types, units, UCDs and sample values of the first items. A table without rows is described by
 * its schema, which must have no cycle.
 */
export async function describeItems(
  batches: AsyncIterable<Batch>,
  getSchema?: () => readonly Field[] | undefined,
): Promise<Description> {
  const paths = new Map<string, PathDescription>();
  const itemPaths = new Set<string>();
  let items = 0;
  let values = 0;
  const add = (described: PathDescription): void => {
    if (!paths.has(described.path) && paths.size < PATHS_MAX) paths.set(described.path, described);
  };
  for await (const batch of batches) {
    const leavesByShape = batch.shapes.map(leavesOf);
    for (const { name, xmlRoot } of batch.shapes.map((shape) => shape.label)) {
      if (xmlRoot !== undefined) itemPaths.add(xmlRoot === name ? name : `${xmlRoot}/${name}`);
    }
    for (const { children } of batch.shapes) {
      // Declared columns are added by themselves, because a column of empty arrays has no leaves.
      const columns = children.filter(
        ({ label, hasElements }) => label.declared && (!hasElements || label.declared.startsWith('complex')),
      );
      describeColumns(columns.map((column) => column.outline())).forEach(add);
    }
    for (let row = 0; row < batch.length && items < ITEMS_MAX; row++, items++) {
      values += batch.shape(row).endCell;
      for (const [path, leaves] of leavesByShape[batch.shapeIds[row]]) {
        if (!paths.has(path)) add(undescribed(path, declarationOf(leaves[0])));
        const described = paths.get(path);
        if (described) describeValues(described, leaves, batch, row);
      }
    }
    if (items === ITEMS_MAX || values > VALUES_MAX) break;
  }
  const tables = items > 0 ? [] : (getSchema?.() ?? []);
  for (const { children } of tables) describeColumns(children).forEach(add);
  return { items, itemPaths: [...itemPaths], paths: [...paths.values()] };
}
