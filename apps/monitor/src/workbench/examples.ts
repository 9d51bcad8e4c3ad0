import type { DescriptionAnswer } from '../api/types.js';
import { sqlName, sqlPath, wxquerySteps } from '../languages/names.js';
import { findCoordinates } from '../results/rows.js';

const COLUMNS_MAX = 6;
const CONE_DEGREES = 5;

/** Queries to start from, by title, made from a stream's own paths and values. */
export function examplesFor(stream: string, description: DescriptionAnswer | undefined): Map<string, string> {
  const paths = (description?.paths ?? []).filter(({ samples }) => samples.length > 0);
  const numeric = paths.filter(({ samples }) => samples.every((sample) => Number.isFinite(Number(sample))));
  const sampleOf = (path: string): string => paths.find((field) => field.path === path)?.samples[0] ?? '';
  const position = findCoordinates(numeric.map(({ path }) => path));
  const others = numeric.filter(({ path }) => !position?.includes(path));
  const value = (others.find(({ samples }) => samples[0].includes('.')) ?? others.at(0))?.path;
  const chosen = [...new Set([...(position ?? []), ...(value === undefined ? [] : [value])])];
  const columns = [...new Set([...chosen, ...paths.map(({ path }) => path)])].slice(0, COLUMNS_MAX);
  const source = `stream("${stream}")`;
  const field = (path: string): string => `$p${wxquerySteps(path)}`;
  const result = `return <match>${chosen.map((path) => `{${field(path)}}`).join(' ')}</match>`;

  const examples = new Map([['All items', `for $p in ${source}\nreturn $p`]]);
  if (position) {
    const cone = [...position.map(field), ...position.map((path) => Number(sampleOf(path)).toFixed(1)), CONE_DEGREES];
    examples.set('A cone on the sky', `for $p in ${source}\nwhere sky:in-cone(${cone.join(', ')})\n${result}`);
  }
  if (value === undefined) return examples.set('SQL', `SELECT * FROM ${sqlName(stream)}`);
  return examples
    .set('A threshold', `for $p in ${source}\nwhere ${field(value)} >= ${sampleOf(value)}\n${result}`)
    .set('A running mean', `for $p in ${source} |count 100 step 20|\nreturn <mean>{avg(${field(value)})}</mean>`)
    .set(
      'SQL',
      `SELECT ${columns.map(sqlPath).join(', ')}\nFROM ${sqlName(stream)}\nWHERE ${sqlPath(value)} >= ${sampleOf(value)}`,
    );
}
