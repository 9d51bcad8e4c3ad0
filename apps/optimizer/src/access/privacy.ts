import { Refusal } from '#control';
import { datasetsOf, pluginsOf } from '#plan';
import type { StreamRow } from '../store/entities.js';
import type { Compiled } from '../subscriptions/plan-subscription.js';
import { inputsOf, keyOf, resourceOfStream, resourcesOf, type Known, type Resource } from './resources.js';

/** Whoever owns both a resource and a view of it decides about the view alone. Nobody opens up what is someone else's. */
function passesOn(reader: string | undefined, input: Resource, view: Resource, known: Known): boolean {
  return (input.owner === view.owner ? inputsAllow : mayRead)(reader, input, known);
}

function inputsAllow(reader: string | undefined, resource: Resource, known: Known): boolean {
  return inputsOf(resource, known).every((input) => passesOn(reader, input, resource, known));
}

/** For one who is no admin. Without a reader, whether all may read it. */
export function mayRead(reader: string | undefined, resource: Resource, known: Known): boolean {
  const { private: isPrivate, owner, readers = [] } = resource;
  const isListed = reader !== undefined && (reader === owner || readers.includes(reader));
  return (!isPrivate || isListed) && inputsAllow(reader, resource, known);
}

function resourcesIn({ streams, queries }: Compiled, known: Known): Resource[] {
  return resourcesOf({ streams, datasets: datasetsOf(...queries), plugins: pluginsOf(queries) }, known);
}

/** If so, a new view with these queries starts private. */
export function usesPrivate(compiled: Compiled, known: Known): boolean {
  return resourcesIn(compiled, known).some((input) => !mayRead(undefined, input, known));
}

/** For a view's new query. The view keeps its readers and its results, but is guarded by what it reads from then on. */
export function refuseIfExposing(output: StreamRow, compiled: Compiled, known: Known): void {
  const view = resourceOfStream(output);
  const before = inputsOf(view, known);
  const after = resourcesIn(compiled, known);
  const lacks = (resources: readonly Resource[], wanted: Resource): boolean =>
    resources.every((own) => keyOf(own) !== keyOf(wanted));
  const guard = before.find((input) => lacks(after, input) && !passesOn(undefined, input, view, known));
  if (guard)
    throw new Refusal(
      409,
      `"${view.name}" holds results from "${guard.name}", which not all may read. To go on without that, drop it and create it anew.`,
    );
  const exposed = after.find((input) => lacks(before, input) && !mayRead(undefined, input, known));
  if (exposed && (!view.private || view.readers?.length))
    throw new Refusal(
      409,
      `The new query reads the private ${exposed.noun} "${exposed.name}". First make "${view.name}" private, without readers.`,
    );
}
