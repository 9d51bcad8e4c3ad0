import type { Field } from '#batch';
import { oncePerObject } from '#common';
import { QueryError, scanOf, type Expr, type Query } from '#plan';
import { PathChecker, type UnknownPath } from './path-checker.js';
import { templateOf, type QueryTemplate } from '../templates/query-template.js';

function followPaths({ plan }: Query, items: readonly Field[], stream: string): PathChecker {
  const checker = new PathChecker(items, stream);
  if (items.length > 0) checker.check(plan);
  return checker;
}

/** Caches the check of each template's paths, for each list of fields. */
const checksIn = oncePerObject((items: readonly Field[]) =>
  oncePerObject(({ generic }: QueryTemplate) => followPaths(generic, items, scanOf(generic.plan).stream)),
);

/** Checks a query's template once for all. Only after a fault is the query checked, for the places in its text. */
function checkPaths(query: Query, items: readonly Field[], stream = scanOf(query.plan).stream): PathChecker {
  const template = stream === scanOf(query.plan).stream ? templateOf(query)?.template : undefined;
  const shared = template && checksIn(items)(template);
  return shared?.isFaultless ? shared : followPaths(query, items, stream);
}

function refuseAmbiguity({ ambiguity }: PathChecker): void {
  if (ambiguity) throw new QueryError(ambiguity.detail, ambiguity.at);
}

/** Throws a QueryError for a name that several of the fields seen so far share. The default stream is the first. */
export function requireUnambiguousPaths(query: Query, seen: readonly Field[], stream?: string): void {
  refuseAmbiguity(checkPaths(query, seen, stream));
}

/** Throws a QueryError for a name that the items spell in two ways, of which the query reads only one. */
export function requireOneSpelling(query: Query, seen: readonly Field[], stream: string): void {
  const { doubts } = checkPaths(query, seen, stream);
  for (const { detail, at, missed } of doubts.values())
    if (missed !== undefined && !doubts.has(missed)) throw new QueryError(`In "${stream}", ${detail}`, at);
}

/** Throws a QueryError for a path that a stream's schema rules out. */
export function requireKnownPaths(query: Query, schema: readonly Field[], stream: string): void {
  const checker = checkPaths(query, schema, stream);
  refuseAmbiguity(checker);
  for (const { name, detail, at } of checker.unknown.values())
    throw new QueryError(`The stream "${stream}" has no "${name}"${detail}`, at);
}

/** The fields of a query's results, going by its text and its first stream's schema. Undefined if unknown. */
export function resultFieldsOf({ plan }: Query, schema: readonly Field[] | undefined): readonly Field[] | undefined {
  return new PathChecker(schema ?? [], schema ? scanOf(plan).stream : '').results(plan);
}

/** Throws a QueryError for a path that none of these results can have. */
export function requireResultPath(path: Expr, results: readonly Field[]): void {
  const checker = new PathChecker(results, '');
  checker.checkPath(path);
  for (const { name, detail } of checker.unknown.values())
    throw new QueryError(`The results have no "${name}"${detail}`);
}

/** Throws a QueryError for a path that no row of a catalogue has. */
export function requireKnownColumns({ plan }: Query, fieldsOf: (label: string) => readonly Field[]): void {
  const checker = new PathChecker([], '', (name) => {
    const fields = fieldsOf(name);
    return fields.length === 0 ? undefined : fields.map((field) => ({ ...field, name }));
  });
  checker.check(plan);
  refuseAmbiguity(checker);
  for (const { name, detail, at } of checker.unknown.values())
    throw new QueryError(`There is no "${name}"${detail}`, at);
}

/** A warning for each path that no item of a stream has had so far. The default stream is the query's first. */
export function unseenPathWarnings(query: Query, seen: readonly Field[], stream?: string): string[] {
  const { unknown, doubts } = checkPaths(query, seen, stream);
  const placeOf = ({ at }: UnknownPath): string => (at ? `line ${at.line}, column ${at.column}: ` : '');
  return [
    ...[...unknown.values()].map((path) => `${placeOf(path)}no item had "${path.name}"${path.detail}`),
    ...[...doubts.values()].map((path) => placeOf(path) + path.detail),
  ];
}
