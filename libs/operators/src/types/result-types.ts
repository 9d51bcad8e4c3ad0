import type { Batch, Shape } from '#batch';
import { BoundedCache, oncePerObject } from '#common';
import { fingerprint, type Expr } from '#plan';
import { readsCatalog } from '../datasets/datasets.js';
import type { RowScope } from '../expressions/scope.js';
import { reshaped } from '../core/rearrange.js';
import { conformed } from './conform.js';
import { InferenceCache } from './inference-cache.js';
import type { TypeInfo } from './type-info.js';

/** Adds what was inferred for one kind of item to the shape of one of its results. */
type Conform = (result: Shape) => Shape;

/** Adds types to results' shapes. `origins` has, for each result, the row of `items` that it was made of. */
export type DeclareResults = (results: Batch, items: Batch, origins: Int32Array) => Batch;

const caches = new BoundedCache<InferenceCache<Conform>>(1000);

function conformingTo(infos: readonly TypeInfo[]): Conform {
  const known = new WeakMap<Shape, Shape>();
  return (result) => {
    let shape = known.get(result);
    if (!shape) known.set(result, (shape = conformed(result, infos)));
    return shape;
  };
}

function createCache(result: Expr): InferenceCache<Conform> {
  return new InferenceCache((inference) => conformingTo(inference.infosOf(result)));
}

/** The cache that equal results share. There is none for a catalogue, as queries may have different versions. */
const sharedCacheOf = oncePerObject((result: Expr) =>
  readsCatalog(result) ? undefined : caches.get(fingerprint(result), () => createCache(result)),
);

/**
 * Infers the types of results. Values show neither the type of a missing one, nor that a single one is a list of one.
 * So the shapes of results get those from the query and from the shapes of its items, and writers and further queries
 * find them there.
 */
export function compileResultTypes(result: Expr, { datasets }: RowScope): DeclareResults {
  if (result.kind === 'item') return (results) => results;
  const cache = sharedCacheOf(result) ?? createCache(result);
  return (results, items, origins) => {
    if (results.length === 0) return results;
    const shapeOf = (row: number): Shape => cache.of(items, origins[row], datasets)(results.shape(row));
    shapeOf(0);
    const isUniform = results.shapes.length === 1 && items.shapes.length === 1;
    return reshaped(results, shapeOf, isUniform && cache.dependsOnShapeAlone(items.shapes[0]));
  };
}
