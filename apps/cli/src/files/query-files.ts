import { lstatSync } from 'node:fs';
import { parse } from 'node:path';
import { QueryError, type QueryLocation } from '#plan';
import { isSql } from '#query';
import { usageError, type CommandError } from '../exit.js';
import { filesIn, readText, statsOf } from './input-files.js';

const EXCERPT_CHARACTERS_MAX = 160;

export interface QueryText {
  /** The query's name in messages, which is its path if it comes from a file. */
  readonly origin: string;
  /** The name of the query's output file, without the extension. */
  readonly stem: string;
  readonly text: string;
}

function readQueryFile(path: string): QueryText {
  const query = { origin: path, stem: parse(path).name, text: readText(path) };
  if (/\.sql$/i.test(path) && !isSql(query.text))
    throw usageError(`${path}: SQL starts with SELECT, WITH, CREATE or DROP.`);
  return query;
}

function readQueryPath(path: string): QueryText[] {
  if (!lstatSync(path, { throwIfNoEntry: false }))
    throw usageError(
      /stream\s*\(|^\s*(?:select|create)\s/i.test(path)
        ? "Give a query's text with -e, or else a file's name."
        : `${path}: no such query file.`,
    );
  if (!statsOf(path).isDirectory()) return [readQueryFile(path)];
  const files = filesIn(path).filter((file) => /\.(?:xq|sql)$/i.test(file));
  if (files.length === 0) throw usageError(`${path}: the folder has no .xq or .sql files.`);
  return files.map(readQueryFile);
}

/** Reads the queries in files and folders, followed by those that are given as text. */
export function readQueries(paths: readonly string[], inline: readonly string[] = []): QueryText[] {
  const named = inline.map((text, i) => {
    const stem = inline.length === 1 ? 'query' : `query-${i + 1}`;
    return { origin: stem, stem, text };
  });
  const queries = [...paths.flatMap(readQueryPath), ...named];
  if (queries.length === 0) throw usageError('Give a query: a .xq or .sql file, or its text with -e.');
  return queries;
}

export function readOneQuery(path: string | undefined, inline: readonly string[] = []): QueryText {
  const queries = readQueries(path === undefined ? [] : [path], inline);
  if (queries.length > 1) throw usageError('This command takes one query.');
  return queries[0];
}

/** Makes the error for a fault in a query. It shows the faulty line, with a mark under the column. */
export function queryFailure(
  { origin, text }: QueryText,
  message: string,
  { line, column }: QueryLocation,
): CommandError {
  const start = Math.max(0, column - EXCERPT_CHARACTERS_MAX / 2);
  const excerpt = (text.split(/\r\n?|\n/)[line - 1] ?? '')
    .replaceAll('\t', ' ')
    .slice(start, start + EXCERPT_CHARACTERS_MAX);
  return usageError(
    `${origin}, line ${line}, column ${column}: ${message}\n  ${excerpt}\n  ${'^'.padStart(column - start)}`,
  );
}

/** Runs a step on a query, and turns a QueryError into an error that shows the faulty line. */
export function inQuery<Result>(query: QueryText, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw error instanceof QueryError ? queryFailure(query, error.message, error.place) : error;
  }
}
