import type { Field } from '#batch';
import { pathsIn, sinkTypeOf } from '#connectors';
import { Refusal, type Delivery } from '#control';
import { declaredSchemaOf } from '#formats';
import { requireResultPath, resultFieldsOf } from '#operators';
import { scanOf, type Query } from '#plan';
import { compileItemPath } from '#query';
import { checkMember } from '../../common/index.js';
import type { DeliveryRow, Snapshot } from '../../store/index.js';

/** A path into the results, and the member of a delivery's settings that has it. */
interface PathUse {
  readonly member: string;
  readonly path: string;
}

/** The paths into the results that a delivery's settings name. It refuses a template that can't be parsed. */
export function pathsOf(delivery: Delivery): PathUse[] {
  const bare = (member: string, path: string | undefined): PathUse[] => (path === undefined ? [] : [{ member, path }]);
  const inTemplate = (member: string, template = ''): PathUse[] =>
    checkMember(member, () => pathsIn(template), `"${member}": `).map((path) => ({ member, path }));
  const { paths, templates = {} } = sinkTypeOf(delivery).uses(delivery);
  return [
    ...Object.entries({ 'once.key': delivery.once?.key, ...paths }).flatMap(([member, path]) => bare(member, path)),
    ...Object.entries(templates).flatMap(([member, template]) => inTemplate(member, template)),
  ];
}

/** The fields that the results of a query or its fallback can have, or undefined if they are not known. */
function resultsOf(queries: readonly Query[], { streams }: Snapshot): Field[] | undefined {
  const name = scanOf(queries[0].plan).stream;
  const schema = declaredSchemaOf({ name, ...streams.get(name)?.settings }, 'schema');
  const results = queries.map((query) => resultFieldsOf(query, schema?.fields));
  return results.every((fields) => fields !== undefined) ? results.flat() : undefined;
}

/** Refuses a delivery that names what the results can't have. */
export function checkNames(delivery: Delivery, queries: readonly Query[], snapshot: Snapshot): void {
  const uses = pathsOf(delivery);
  const results = uses.length > 0 ? resultsOf(queries, snapshot) : undefined;
  if (!results?.length) return;
  for (const { member, path } of uses)
    checkMember(member, () => requireResultPath(compileItemPath(path), results), `"${member}": `);
}

/** Refuses a new query whose results lack what a delivery of the old one names. */
export function checkInheritedNames(
  { number, definition }: DeliveryRow,
  queries: readonly Query[],
  snapshot: Snapshot,
): void {
  try {
    checkNames(definition, queries, snapshot);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const advice = 'Keep that name in the query, or change the delivery first.';
    throw new Refusal(409, `The new query does not suit delivery ${number}, in ${error.problem.detail} ${advice}`);
  }
}
