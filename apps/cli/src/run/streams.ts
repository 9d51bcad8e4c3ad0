import { Structure, type Field } from '#batch';
import { suggest } from '#common';
import { declaredSchemaOf, NOTHING, type DeclaredSchema } from '#formats';
import { QueryError, type LatePolicy } from '#plan';
import { compileItemPath, meaningsOf, type Statement, type QueryTable } from '#query';
import { usageError } from '../exit.js';
import { isPipe, readFiles, readText, resolveInput, type InputFile } from '../files/input-files.js';
import type { NamedValues } from '../option-values.js';
import { inQuery, type QueryText } from '../files/query-files.js';

export interface StreamOptions {
  readonly stream: NamedValues<string>;
  readonly schema?: NamedValues<string>;
  readonly time?: NamedValues<string>;
  readonly lateness?: NamedValues<number>;
  readonly late?: NamedValues<LatePolicy>;
}

export interface FileStream {
  readonly name: string;
  readonly files: readonly InputFile[];
  readonly schema?: DeclaredSchema;
  readonly settings: NonNullable<QueryTable['settings']>;
}

/** A CREATE STREAM statement, and the query text that has it. */
export type CreateStream = readonly [Statement & { readonly kind: 'create-stream' }, QueryText];

export function noSuchStream(name: string, known: readonly string[]): string {
  return `There is no stream "${name}". Give it with --stream ${name}=PATH.${suggest(name, known)}`;
}

function declarationsByStream(
  declarations: readonly CreateStream[],
  names: readonly string[],
): Map<string, CreateStream> {
  const byStream = new Map<string, CreateStream>();
  for (const [statement, queryText] of declarations) {
    const { name, settings, at } = statement;
    const own = meaningsOf({ text: name, isQuoted: false }, names, (other) => other).at(0);
    inQuery(queryText, () => {
      if (own === undefined) throw new QueryError(noSuchStream(name, names), at);
      if (JSON.stringify(byStream.get(own)?.[0].settings ?? settings) !== JSON.stringify(settings))
        throw new QueryError(`The stream "${name}" has been declared otherwise before.`, at);
      byStream.set(own, [statement, queryText]);
    });
  }
  return byStream;
}

/** Combines the options and the CREATE STREAM statements into streams. Where they differ, the options win. */
export function resolveStreams(
  { stream, schema = [], time = [], lateness = [], late = [] }: StreamOptions,
  declarations: readonly CreateStream[],
): FileStream[] {
  const names = [...new Set(stream.map(([name]) => name))];
  const [stray] = [...schema, ...time, ...lateness, ...late].find(([name]) => !names.includes(name)) ?? [];
  if (stray !== undefined) throw usageError(`No --stream is named "${stray}".${suggest(stray, names)}`);
  const declared = declarationsByStream(declarations, names);
  return names.map((name) => {
    const [statement, queryText] = declared.get(name) ?? [];
    const own = statement?.settings ?? {};
    const schemaPath = new Map(schema).get(name);
    const settings = {
      ...own,
      timePath: new Map(time).get(name) ?? own.timePath,
      lateness: new Map(lateness).get(name) ?? own.lateness,
      late: new Map(late).get(name) ?? own.late,
    };
    for (const text of [settings.timePath, settings.endPath, settings.key])
      if (text !== undefined) inQuery({ origin: `a path of "${name}"`, stem: '', text }, () => compileItemPath(text));
    return {
      name,
      files: stream.filter(([other]) => other === name).flatMap(([, path]) => resolveInput(path)),
      schema:
        schemaPath === undefined
          ? declaredSchemaOf({ name, columns: own.columns }, queryText?.origin ?? name)
          : declaredSchemaOf({ name, schema: readText(schemaPath) }, schemaPath),
      settings,
    };
  });
}

/** Finds the fields of the first items. A pipe can be read only once, so its fields stay unknown. */
async function peekAt(name: string, files: readonly InputFile[]): Promise<readonly Field[]> {
  if (files.some(isPipe)) return [];
  for await (const { batch, schema, fields = [] } of readFiles(files, name, { wanted: NOTHING })) {
    const structure = new Structure();
    structure.absorb(schema ?? fields);
    structure.observe(batch);
    if (structure.size > 0) return structure.items;
  }
  return [];
}

/** Builds the tables for SQL. Those that `text` names get their columns, by which its names are resolved. */
export async function tablesFor(
  text: string,
  streams: readonly FileStream[],
  catalogs: NamedValues<string> = [],
): Promise<QueryTable[]> {
  const catalogNames = [...new Set(catalogs.map(([name]) => name))];
  const filesOf = (name: string): InputFile[] =>
    catalogs.filter(([other]) => other === name).flatMap(([, path]) => resolveInput(path));
  const isNamed = (name: string): boolean => text.toLowerCase().includes(name.toLowerCase());
  const tables: QueryTable[] = [];
  for (const { name, files, schema, settings } of streams) {
    const fields = schema?.fields ?? (isNamed(name) ? await peekAt(name, files) : []);
    tables.push({ kind: 'stream', name, settings, fields: () => fields });
  }
  for (const name of catalogNames) {
    const fields = isNamed(name) ? await peekAt(name, filesOf(name)) : [];
    tables.push({ kind: 'catalog', name, fields: () => fields });
  }
  return tables;
}
