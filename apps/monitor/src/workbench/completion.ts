import type { Completion, CompletionContext, CompletionResult } from '@codemirror/autocomplete';
import type { DescriptionAnswer } from '../api/types.js';
import { dialectOf, KEYWORDS, type Dialect } from '../languages/language.js';
import { sqlName, sqlPath, wxquerySteps } from '../languages/names.js';

/** The names of the built-in functions. The build fills in the engine's own list. */
declare const FUNCTION_NAMES: readonly string[];

const AGGREGATES = ['avg', 'count', 'max', 'min', 'sum'];
/** The parser treats these itself, so they are not among the functions. */
const SPECIAL_FORMS = ['stream', 'catalog', ...AGGREGATES, 'window:start', 'window:end', 'window:revision'];

/** The names that the hub knows. */
export interface Vocabulary {
  readonly streams: readonly string[];
  readonly catalogs: readonly string[];
  readonly regions: readonly string[];
  readonly operators: readonly string[];
  readonly describe: (stream: string) => Promise<DescriptionAnswer | undefined>;
}

/** The hub's streams that a text names, in the order in which it does. */
export function streamsIn(text: string, streams: readonly string[]): string[] {
  const pattern = dialectOf(text) === 'sql' ? /(?:\bfrom|\bjoin|,)\s+"?([\w.:-]+)/gi : /stream\(\s*["']([\w.:-]+)/g;
  const named = [...text.matchAll(pattern)].flatMap(
    ([, name]) =>
      streams.find((stream) => stream === name) ??
      streams.find((stream) => stream.toLowerCase() === name.toLowerCase()) ??
      [],
  );
  return [...new Set(named)];
}

function nameCompletions(before: string, dialect: Dialect, vocabulary: Vocabulary): CompletionResult | undefined {
  const { streams, catalogs, regions } = vocabulary;
  const places: [RegExp, readonly string[]][] = [
    [/stream\(\s*["']([\w.:-]*)$/, streams],
    [/catalog\(\s*["']([\w.-]*)$/, catalogs],
    [/sky:(?:in-region|credible-level)\([^"']*["']([\w.-]*)$/, regions],
    [/\b(?:from|join)\s+(\w*)$/i, dialect === 'sql' ? [...streams, ...catalogs].map(sqlName) : []],
  ];
  for (const [pattern, names] of places) {
    const typed = pattern.exec(before)?.[1];
    if (typed !== undefined) return { from: before.length - typed.length, options: names.map((label) => ({ label })) };
  }
  return undefined;
}

function wordCompletions(dialect: Dialect, { operators }: Vocabulary): Completion[] {
  const all = [...SPECIAL_FORMS, ...FUNCTION_NAMES, ...operators];
  const isInSql = (name: string): boolean => AGGREGATES.includes(name) || /^(?:sky|time|ext):/.test(name);
  const functions = dialect === 'sql' ? all.filter(isInSql) : all;
  return [
    ...KEYWORDS[dialect].map((label) => ({ label, detail: 'keyword' })),
    ...[...new Set(functions)].map((label) => ({ label, apply: `${label}(`, detail: 'function', boost: -1 })),
  ];
}

function detailOf({ type, unit }: DescriptionAnswer['paths'][number]): string {
  return [type, unit].filter(Boolean).join(', ');
}

/** Offers the paths below `base`, which is where a variable is bound, or empty for the item itself. */
function stepCompletions(base: string, paths: DescriptionAnswer['paths']): Completion[] {
  return paths
    .filter(({ path }) => path.startsWith(base))
    .map((field) => ({
      label: field.path.slice(base.length),
      detail: detailOf(field),
      boost: 1,
      apply: (view, { label }, from, to) => {
        const isAfterSlash = view.state.sliceDoc(from - 1, from) === '/';
        const insert = isAfterSlash ? wxquerySteps(label) : wxquerySteps(label).replace(/^\//, '');
        const start = from - Number(isAfterSlash);
        view.dispatch({ changes: { from: start, to, insert }, selection: { anchor: start + insert.length } });
      },
    }));
}

function inWxquery(
  text: string,
  before: string,
  descriptions: readonly DescriptionAnswer[],
  words: Completion[],
): CompletionResult {
  const [, variable, slash, steps] = /(?:\$([\w-]+))?(\/)?([\p{L}\d_@:./-]*)$/u.exec(before) as (string | undefined)[];
  if (variable !== undefined && !slash) {
    const options = [...new Set(text.match(/\$[\w-]+(?=\s*:=|\s+in\b)/g))].map((label) => ({ label }));
    return { from: before.length - variable.length - 1, options };
  }
  const itemNames = descriptions.flatMap(({ itemPaths }) => itemPaths.flatMap((path) => path.split('/')));
  const belowItem = (path = ''): string =>
    itemNames.reduce((rest, name) => (rest.startsWith(`${name}/`) ? rest.slice(name.length + 1) : rest), path);
  const bound = [...text.matchAll(/let\s+\$([\w-]+)\s*:=\s*\$[\w-]+\/([\w/-]+)/g)].find(
    ([, name]) => name === variable,
  );
  const paths = stepCompletions(
    bound ? belowItem(`${bound[2]}/`) : '',
    descriptions.flatMap(({ paths }) => paths),
  );
  return { from: before.length - belowItem(steps).length, options: slash ? paths : [...paths, ...words] };
}

function inSql(before: string, descriptions: readonly DescriptionAnswer[], words: Completion[]): CompletionResult {
  const paths = descriptions
    .flatMap(({ paths }) => paths)
    .map((field) => ({ label: sqlPath(field.path), detail: detailOf(field) }));
  const [typed] = /[\p{L}\d_@:.]*$/u.exec(before) as RegExpExecArray;
  const qualifier = /^[^.]+\./.exec(typed)?.[0] ?? '';
  // A qualifier that starts none of the paths is taken for a table's name.
  const table = paths.some(({ label }) => label.startsWith(qualifier)) ? '' : qualifier;
  return { from: before.length - typed.length + table.length, options: qualifier ? paths : [...paths, ...words] };
}

export async function complete(context: CompletionContext, vocabulary: Vocabulary): Promise<CompletionResult | null> {
  const text = context.state.doc.toString();
  const line = context.state.doc.lineAt(context.pos);
  const dialect = dialectOf(text);
  const before = text.slice(line.from, context.pos);
  const placed = (result: CompletionResult): CompletionResult => ({ ...result, from: line.from + result.from });
  const names = nameCompletions(before, dialect, vocabulary);
  if (names) return placed(names);
  const isInWords = context.tokenBefore(['comment', 'string', 'number', 'tagName']) !== null;
  if (isInWords || !(context.explicit || /[\p{L}\d_@:./-]$/u.test(before))) return null;
  const described = await Promise.all(streamsIn(text, vocabulary.streams).map(vocabulary.describe));
  const descriptions = described.flatMap((description) => description ?? []);
  const words = wordCompletions(dialect, vocabulary);
  return placed(dialect === 'sql' ? inSql(before, descriptions, words) : inWxquery(text, before, descriptions, words));
}
