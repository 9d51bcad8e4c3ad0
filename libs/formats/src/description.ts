import { parseNumeric, textOf, toAtomic, type Batch, type Shape } from '#batch';
import { leavesOf } from './leaves.js';

const SAMPLES_MAX = 3;
const SAMPLE_CHARACTERS_MAX = 60;
const PATHS_MAX = 10_000;
const ITEMS_MAX = 10_000;

export interface PathDescription {
  readonly path: string;
  /** The declared type, or else what the values looked like. Absent if all were missing. */
  type?: string;
  readonly unit?: string;
  repeated: boolean;
  /** How many of the items have a value here. */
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
    described.type = leaf.parent?.label.declared ?? widen(described.type, typeOfText(textOf(value), leaf));
    const sample = textOf(value).trim().slice(0, SAMPLE_CHARACTERS_MAX);
    if (described.samples.length < SAMPLES_MAX && !described.samples.includes(sample)) described.samples.push(sample);
  }
  described.present += Number(isPresent);
  described.repeated ||= leaves.length > 1 || leaves[0].parent?.label.listed === true;
}

/** The paths, types, units and sample values of the first items. */
export async function describeItems(batches: AsyncIterable<Batch>): Promise<Description> {
  const paths = new Map<string, PathDescription>();
  const itemPaths = new Set<string>();
  let items = 0;
  for await (const batch of batches) {
    const leavesByShape = batch.shapes.map(leavesOf);
    for (const { name, xmlRoot } of batch.shapes.map((shape) => shape.label)) {
      if (xmlRoot !== undefined) itemPaths.add(xmlRoot === name ? name : `${xmlRoot}/${name}`);
    }
    for (let row = 0; row < batch.length && items < ITEMS_MAX; row++, items++) {
      for (const [path, leaves] of leavesByShape[batch.shapeIds[row]]) {
        const { declared, unit } = leaves[0].parent?.label ?? {};
        if (!paths.has(path) && paths.size < PATHS_MAX)
          paths.set(path, { path, type: declared, unit, repeated: false, present: 0, samples: [] });
        const described = paths.get(path);
        if (described) describeValues(described, leaves, batch, row);
      }
    }
    if (items === ITEMS_MAX) break;
  }
  return { items, itemPaths: [...itemPaths], paths: [...paths.values()] };
}
