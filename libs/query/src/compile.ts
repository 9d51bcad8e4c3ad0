import type { Query } from '#plan';
import { NO_PLUGINS } from './plugins/library.js';
import { compileSql } from './sql/compile.js';
import { isSql } from './sql/tokens.js';
import type { QueryTable } from './tables.js';
import { compileWxQuery } from './wxquery/compile.js';

/** The format of a query's results unless another is asked for. */
export function defaultFormatOf(text: string): 'csv' | 'xml' {
  return isSql(text) ? 'csv' : 'xml';
}

/**
 * Compiles SQL or WXQuery. Throws a QueryError, with its line and column, for a query that can't run. Without `tables`,
 * every table that SQL names is taken for a stream. `firstLine` is the text's first line in its file.
 */
export function compileQuery(
  text: string,
  plugins = NO_PLUGINS,
  tables: readonly QueryTable[] = [],
  firstLine = 1,
): Query {
  return isSql(text) ? compileSql(text, plugins, tables, firstLine) : compileWxQuery(text, plugins, tables, firstLine);
}
