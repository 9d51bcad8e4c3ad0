import type { Batch, Shape } from '#batch';
import type { Datasets } from '../datasets/datasets.js';
import { Inference } from './inference.js';
import { infoOf } from './type-info.js';
import { infoOfCatalog, typeOfCell } from './probes.js';

/** A probe looks at a cell to guess its type. Each gives one of three, and each combination needs an inference. */
const PROBES_MAX = 16;
const COMBINATIONS_MAX = 256;

interface CachedOutcomes<Outcome> {
  /** The attributes and texts whose values the outcome depends on. Most queries have none. */
  readonly leaves: readonly Shape[];
  readonly byTypes: Map<string, Outcome>;
}

/** Caches what is inferred for the items of each shape. An outcome never depends on the items before. */
export class InferenceCache<Outcome> {
  #entries = new WeakMap<Shape, CachedOutcomes<Outcome>>();
  /** The datasets that an outcome has depended on, if any. A new version of them empties the cache. */
  #datasets: Datasets | undefined;

  constructor(private readonly infer: (inference: Inference) => Outcome) {}

  /** Whether the outcome for a row that has been asked for holds for all rows of its shape. */
  dependsOnShapeAlone(shape: Shape): boolean {
    return this.#entries.get(shape)?.leaves.length === 0;
  }

  of(batch: Batch, row: number, datasets: () => Datasets): Outcome {
    if (this.#datasets && this.#datasets !== datasets()) {
      this.#entries = new WeakMap();
      this.#datasets = undefined;
    }
    const shape = batch.shape(row);
    const entry = this.#entries.get(shape);
    const known = entry?.byTypes.get(typesOf(entry.leaves, batch, row));
    if (known !== undefined) return known;
    const { outcome, leaves } = this.#inferFor(batch, row, datasets);
    const byTypes = entry && entry.byTypes.size < COMBINATIONS_MAX ? entry.byTypes : new Map<string, Outcome>();
    this.#entries.set(shape, { leaves, byTypes: byTypes.set(typesOf(leaves, batch, row), outcome) });
    return outcome;
  }

  #inferFor(batch: Batch, row: number, datasets: () => Datasets): { outcome: Outcome; leaves: Shape[] } {
    const leaves = new Set<Shape>();
    // The outcome keeps the probe, which must not keep the batch in memory.
    const open: { batch?: Batch } = { batch };
    const inference = new Inference(infoOf({ shape: batch.shape(row), probe: probeOf(open, row, leaves) }), (label) =>
      infoOfCatalog((this.#datasets = datasets()).catalog(label)),
    );
    const outcome = this.infer(inference);
    open.batch = undefined;
    return { outcome, leaves: [...leaves] };
  }
}

function probeOf(open: { batch?: Batch }, row: number, leaves: Set<Shape>): (leaf: Shape) => string | undefined {
  return (leaf) => {
    if (leaves.size < PROBES_MAX) leaves.add(leaf);
    return open.batch && leaves.has(leaf) ? typeOfCell(open.batch.cells, open.batch.bases[row], leaf) : undefined;
  };
}

function typesOf(leaves: readonly Shape[], { cells, bases }: Batch, row: number): string {
  let types = '';
  for (const leaf of leaves) types += typeOfCell(cells, bases[row], leaf)?.[0] ?? '-';
  return types;
}
