import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { suggest } from '#common';
import { CommandError, usageError } from '../../exit.js';
import { readText } from '../../files/input-files.js';
import { parseExactly } from './exact-json.js';

const objects = (what: string): z.ZodType<Record<string, unknown>[]> =>
  z.array(z.record(z.string(), z.unknown(), 'must be an object'), `must be an array of ${what}`);
const words = z.string('must be text').min(1, 'must not be empty');

const caseSchema = z.strictObject(
  {
    name: words,
    query: words,
    streams: z.record(z.string(), objects('items'), 'must be an object with an array of items for each stream'),
    results: objects('results, as --format ndjson gives them'),
    tolerance: z.number('must be a number').min(0, 'must not be negative').default(0),
    warnings: z.array(words, 'must be an array of texts').default([]),
  },
  'must be one object, with a name, a query, streams and results',
);

/** A test of a plugin. It is only data, so none of the author's code runs outside the sandbox. */
export type TestCase = z.output<typeof caseSchema> & { readonly path: string };

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys')
    return `a case has no "${issue.keys[0]}".${suggest(issue.keys[0], Object.keys(caseSchema.shape))}`;
  return `${issue.path.length > 0 ? `"${z.core.toDotPath(issue.path)}"` : 'a case'} ${issue.message}.`;
}

function readJson(path: string): unknown {
  try {
    return parseExactly(readText(path));
  } catch (error) {
    throw error instanceof SyntaxError ? usageError(`${path} is not JSON: ${error.message}.`) : error;
  }
}

function readCase(path: string): TestCase {
  const { data, error } = caseSchema.safeParse(readJson(path));
  if (!error) return { ...data, path };
  // A misspelt member is also a missing one, and the spelling is the better hint.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  throw usageError(`${path}: ${describeIssue(issue)}`);
}

/** Reads a plugin's test cases, in the order of their files' names. */
export function readCases(plugin: string): TestCase[] {
  const folder = join(plugin, 'test');
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^[^.].*\.json$/i.test(name)) : [];
  if (names.length === 0)
    throw new CommandError(
      `There are no cases in ${folder}. Each is a .json file with a name, a query, streams and results.`,
    );
  return names.sort().map((name) => readCase(join(folder, name)));
}
