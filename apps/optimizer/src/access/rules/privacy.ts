import { Refusal } from '#control';
import { datasetsOf, pluginsOf } from '#plan';
import type { StreamRow } from '../../store/index.js';
import { inputsOf, resourceKeyOf, resourceOfStream, resourcesOf } from './resources.js';
import type { CompiledQueries, Resource, ResourceTables } from './resources.js';

/**
 * Whether a view's input lets this reader see the view. If both have the same owner, the input's own privacy is
 * skipped, since that owner decides about the view. Nobody can open up what is someone else's.
 */
function passesOn(reader: string | undefined, input: Resource, view: Resource, tables: ResourceTables): boolean {
  return (input.owner === view.owner ? inputsAllow : mayRead)(reader, input, tables);
}

function inputsAllow(reader: string | undefined, resource: Resource, tables: ResourceTables): boolean {
  return inputsOf(resource, tables).every((input) => passesOn(reader, input, resource, tables));
}

/** Whether an owner who is no admin may read a resource. Without a reader, it says whether everyone may. */
export function mayRead(reader: string | undefined, resource: Resource, tables: ResourceTables): boolean {
  const { private: isPrivate, owner, readers = [] } = resource;
  const isListed = reader !== undefined && (reader === owner || readers.includes(reader));
  return (!isPrivate || isListed) && inputsAllow(reader, resource, tables);
}

function resourcesIn({ streams, queries }: CompiledQueries, tables: ResourceTables): Resource[] {
  return resourcesOf({ streams, datasets: datasetsOf(...queries), plugins: pluginsOf(queries) }, tables);
}

/** Whether the queries use anything that not everyone may read. A new view with such queries starts private. */
export function usesPrivate(compiled: CompiledQueries, tables: ResourceTables): boolean {
  return resourcesIn(compiled, tables).some((input) => !mayRead(undefined, input, tables));
}

/**
 * Refuses a view's new query if it would expose private data. The view keeps its readers and its stored results, but is
 * guarded only by the new query's inputs.
 */
export function refuseIfExposing(output: StreamRow, compiled: CompiledQueries, tables: ResourceTables): void {
  const view = resourceOfStream(output);
  const before = inputsOf(view, tables);
  const after = resourcesIn(compiled, tables);
  const lacks = (resources: readonly Resource[], wanted: Resource): boolean =>
    resources.every((own) => resourceKeyOf(own) !== resourceKeyOf(wanted));
  const guard = before.find((input) => lacks(after, input) && !passesOn(undefined, input, view, tables));
  if (guard)
    throw new Refusal(
      409,
      `"${view.name}" holds results from "${guard.name}", which not all may read. To go on without that, drop it and create it anew.`,
    );
  const exposed = after.find((input) => lacks(before, input) && !mayRead(undefined, input, tables));
  if (exposed && (!view.private || view.readers?.length))
    throw new Refusal(
      409,
      `The new query reads the private ${exposed.noun} "${exposed.name}". First make "${view.name}" private, without readers.`,
    );
}
