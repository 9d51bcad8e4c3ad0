import { datasetsIn, ITEM, QueryError, type Expr, type Query } from '#plan';
import { QUERY_LIMITS, TOO_LONG } from '../limits.js';
import { NO_PLUGINS, type PluginLibrary } from '../plugins/library.js';
import { timingOf, type QueryTable, type Timing } from '../tables.js';
import { ParseContext } from './parse-context.js';
import { parseAssignment, parseSingle } from './parse-expression.js';
import { planQuery } from './plan-query.js';
import { findStream } from './stream-calls.js';

function contextFor(text: string, plugins: PluginLibrary, firstLine: number): ParseContext {
  if (text.length > QUERY_LIMITS.characters) throw new QueryError(TOO_LONG);
  return new ParseContext(text.replace(/\r\n?/g, '\n'), parseSingle, plugins, firstLine);
}

function parseProlog(context: ParseContext): void {
  const { scanner } = context;
  scanner.take(/xquery\s+version\s[^;]*;/y);
  while (scanner.takeKeyword('declare')) {
    if (scanner.takeKeyword('variable')) parseAssignment(context);
    else if (scanner.takeKeyword('namespace')) {
      const prefix = scanner.name('a prefix');
      scanner.expect('=');
      context.namespaces.set(prefix, scanner.string('a namespace in quotes'));
    } else if (scanner.sees(/function\b/y)) scanner.fail('There is no "declare function". Write it as a plugin.');
    else scanner.expected('"namespace" or "variable"');
    scanner.expect(';');
  }
}

function parseToEnd(context: ParseContext): Expr {
  const expr = context.bounded(context.list());
  if (!context.scanner.atEnd()) context.scanner.expected('the end of the query');
  return expr;
}

export function compileWxQuery(
  text: string,
  plugins: PluginLibrary,
  tables: readonly QueryTable[],
  firstLine: number,
): Query {
  const context = contextFor(text, plugins, firstLine);
  parseProlog(context);
  const hasOuterElement = context.scanner.sees('<');
  const timingOfStream = (stream: string): Timing =>
    timingOf(tables.find(({ kind, name }) => kind === 'stream' && name === stream) ?? {}, compileItemPath);
  return planQuery(parseToEnd(context), hasOuterElement, timingOfStream);
}

/** Compiles a path inside an item, such as a stream's key or time path. */
export function compileItemPath(text: string, firstLine = 1): Expr {
  const context = contextFor(text, NO_PLUGINS, firstLine);
  const expr = context.nested(() => parseToEnd(context), ITEM);
  if (findStream(expr) || datasetsIn(expr).length > 0)
    throw new QueryError('Expected a path inside an item, such as coord/cel/ra.');
  return expr;
}
