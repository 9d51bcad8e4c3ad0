import { join } from 'node:path';
import type { OutputFormat } from '#formats';
import { QueryError, scansOf, withJoinItems, withTiming, type Query, type Scan } from '#plan';
import {
  compileItemPath,
  compileQuery,
  defaultFormatOf,
  isSql,
  parseStatements,
  type PluginLibrary,
  type Statement,
  type QueryTable,
} from '#query';
import { usageError } from '../exit.js';
import type { NamedValues } from '../option-values.js';
import { inQuery, type QueryText } from '../files/query-files.js';
import {
  noSuchStream,
  resolveStreams,
  tablesFor,
  type CreateStream,
  type FileStream,
  type StreamOptions,
} from './streams.js';

export interface JobOptions extends StreamOptions {
  readonly catalog?: NamedValues<string>;
  readonly joinItems?: number;
  readonly format?: OutputFormat;
  readonly out?: string;
}

/** One compiled query of `starglobe run`, with its inputs and its output. */
export interface RunJob {
  readonly queryText: QueryText;
  /** The streams that the query reads, one for each scan in its plan. */
  readonly streams: readonly FileStream[];
  readonly query: Query;
  readonly format: OutputFormat;
  /** The file for the results, or undefined for standard output. */
  readonly outputPath?: string;
}

/** What the queries are compiled against. */
export interface RunInputs {
  /** For each query text, its statements if it is SQL. */
  readonly scripts: readonly (readonly Statement[] | undefined)[];
  readonly streams: readonly FileStream[];
  readonly tables: readonly QueryTable[];
}

/** Compiles a script's outputs, each with its file's stem: the SELECTs, and the views and rules that nothing reads. */
function compileScript(
  stem: string,
  statements: readonly Statement[],
  known: readonly QueryTable[],
  plugins: PluginLibrary,
): [string, Query][] {
  const tables = [...known];
  const outputs: [string, Query][] = [];
  const read = new Set<Query>();
  for (const [index, statement] of statements.entries()) {
    if (statement.kind === 'create-stream') continue;
    if (statement.kind === 'drop') throw new QueryError('Only a hub has something to drop.', statement.at);
    const query = compileQuery(statement.text, plugins, tables);
    const ownStem = statement.kind === 'create' ? statement.name.replace(/[^\w.-]/g, '_') : `${stem}-${index + 1}`;
    outputs.push([ownStem, query]);
    if (statement.kind !== 'create') continue;
    const { name, eventType, at } = statement;
    if (tables.some((table) => table.name === name)) throw new QueryError(`There is a "${name}" already.`, at);
    tables.push({ kind: 'stream', name, settings: { eventType }, view: () => (read.add(query), query.plan) });
  }
  const last = outputs.filter(([, query]) => !read.has(query));
  return last.length === 1 ? [[stem, last[0][1]]] : last;
}

function jobOf(
  queryText: QueryText,
  [stem, query]: [string, Query],
  streams: readonly FileStream[],
  options: JobOptions,
): RunJob {
  const { out, joinItems, format = defaultFormatOf(queryText.text) } = options;
  const find = ({ stream: name, at }: Pick<Scan, 'stream' | 'at'>): FileStream => {
    const stream = streams.find((own) => own.name === name);
    if (stream) return stream;
    const names = streams.map((own) => own.name);
    throw new QueryError(noSuchStream(name, names), at);
  };
  const scanned = scansOf(query.plan).map(find);
  const timed = withTiming(query, (stream) => {
    const { lateness, late, timePath } = find({ stream }).settings;
    return { lateness, late, time: timePath === undefined ? undefined : compileItemPath(timePath) };
  });
  const outputPath = out === undefined ? undefined : join(out, `${stem}.${format}`);
  return { queryText, streams: scanned, query: withJoinItems(timed, joinItems), format, outputPath };
}

/** Finds the streams and tables that the queries can read. A CREATE STREAM in any query text holds for all. */
export async function resolveInputs(queryTexts: readonly QueryText[], options: JobOptions): Promise<RunInputs> {
  const scripts = queryTexts.map((queryText) =>
    isSql(queryText.text) ? inQuery(queryText, () => parseStatements(queryText.text)) : undefined,
  );
  const declarations = queryTexts.flatMap((queryText, i) =>
    (scripts[i] ?? []).flatMap((statement): CreateStream[] =>
      statement.kind === 'create-stream' ? [[statement, queryText]] : [],
    ),
  );
  const streams = resolveStreams(options, declarations);
  const sql = queryTexts.flatMap(({ text }, i) => (scripts[i] ? [text] : [])).join('\n');
  return { scripts, streams, tables: await tablesFor(sql, streams, options.catalog) };
}

export function planJobs(
  queryTexts: readonly QueryText[],
  { scripts, streams, tables }: RunInputs,
  options: JobOptions,
  plugins: PluginLibrary,
): RunJob[] {
  const jobs = queryTexts.flatMap((queryText, i) =>
    inQuery(queryText, () => {
      const { stem, text } = queryText;
      const statements = scripts[i];
      const outputs: [string, Query][] = statements
        ? compileScript(stem, statements, tables, plugins)
        : [[stem, compileQuery(text, plugins, tables)]];
      return outputs.map((output) => jobOf(queryText, output, streams, options));
    }),
  );
  if (jobs.length === 0) throw usageError('Give a query too: so far there are only declarations.');
  return jobs;
}
