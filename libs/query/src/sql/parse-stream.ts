import { suggest } from '#common';
import { EVENT_KINDS, LATE_POLICIES, QueryError, type ColumnSpec, type DeclaredType, type TimeSettings } from '#plan';
import { parseName, parseTypeName } from './parse-term.js';
import { meaningsOf, type Name } from './syntax.js';
import type { Tokens } from './tokens.js';

/** A stream's settings, as `PUT /v1/streams/{name}` takes them. */
export interface DeclaredSettings extends TimeSettings {
  readonly columns?: readonly ColumnSpec[];
  readonly key?: string;
  readonly partitions?: number;
  readonly peer?: string;
  readonly private?: boolean;
  readonly readers?: readonly string[];
}

const TYPES: Record<DeclaredType, string> = {
  boolean: 'boolean bool',
  smallint: 'smallint short tinyint int2',
  integer: 'integer int int4',
  bigint: 'bigint long int8',
  real: 'real float4',
  double: 'double float float8 numeric decimal',
  text: 'text varchar char character string timestamp date',
  blob: 'blob bytea binary varbinary bytes',
  record: 'row struct record',
};
const OPTIONS = {
  time: ['timePath', 'path'],
  end: ['endPath', 'path'],
  key: ['key', 'path'],
  lateness: ['lateness', 'number'],
  late: ['late', LATE_POLICIES],
  tolerance: ['tolerance', 'number'],
  idle_seconds: ['idleSeconds', 'number'],
  partitions: ['partitions', 'number'],
  events: ['events', EVENT_KINDS],
  peer: ['peer', 'string'],
  private: ['private', 'boolean'],
  readers: ['readers', 'names'],
} as const;

export function columnTypeOf({ text, at }: Name): DeclaredType {
  const [type] = Object.entries(TYPES).find(([, names]) => names.split(' ').includes(text.toLowerCase())) ?? [];
  const known = Object.values(TYPES).flatMap((names) => names.toUpperCase().split(' '));
  if (type === undefined) throw new QueryError(`There is no type ${text}.${suggest(text, known)}`, at);
  return type as DeclaredType;
}

function parseString(tokens: Tokens, what: string): string {
  return tokens.peek().kind === 'string' ? tokens.next().text : tokens.expected(`${what} in single quotes`);
}

function parseColumn(tokens: Tokens): ColumnSpec {
  const { text: name } = parseName(tokens, "a column's name");
  const type = columnTypeOf(parseTypeName(tokens));
  let column: ColumnSpec = { name, type, ...(type === 'record' && { columns: parseColumns(tokens) }) };
  if (tokens.take('[', ']') || tokens.take('ARRAY')) column = { ...column, list: true };
  for (;;) {
    if (tokens.take('NOT', 'NULL')) column = { ...column, required: true };
    else if (tokens.take('UNIT')) column = { ...column, unit: parseString(tokens, 'a unit') };
    else if (tokens.take('UCD')) column = { ...column, ucd: parseString(tokens, 'a UCD') };
    else if (!tokens.take('NULL')) return column;
  }
}

function parseColumns(tokens: Tokens): ColumnSpec[] {
  tokens.expect('(');
  const columns = tokens.nested(() => tokens.list(() => parseColumn(tokens)));
  if (!tokens.take(')')) tokens.expected('"," or ")"');
  return columns;
}

/** Parses a path, which is names with dots or WXQuery in single quotes, and gives it as WXQuery. */
function parsePath(tokens: Tokens, columns: readonly ColumnSpec[] | undefined): string {
  if (tokens.peek().kind === 'string') return tokens.next().text;
  let path = '';
  do {
    const name = parseName(tokens, 'a column', true);
    const [column] = meaningsOf(name, columns ?? [], (own) => own.name) as (ColumnSpec | undefined)[];
    const known = columns?.map((own) => own.name);
    if (known && !column) tokens.fail(`There is no column "${name.text}".${suggest(name.text, known)}`, name.at);
    const text = column?.name ?? name.text;
    if (/^@?[\p{L}_][\p{L}\p{N}_.-]*$/u.test(text)) path += path === '' ? text : `/${text}`;
    else path += `?"${text.replaceAll('&', '&amp;').replaceAll('"', '""')}"`;
    columns = column && (column.columns ?? []);
  } while (tokens.take('.'));
  return path;
}

type OptionKind = (typeof OPTIONS)[keyof typeof OPTIONS][1];

function parseOptionValue(tokens: Tokens, kind: OptionKind, columns: readonly ColumnSpec[] | undefined): unknown {
  if (kind === 'path') return parsePath(tokens, columns);
  if (kind === 'string') return parseString(tokens, 'a name');
  if (kind === 'names') return parseString(tokens, 'names with commas').match(/[^\s,]+/g) ?? [];
  if (kind === 'boolean') return (tokens.takeAny('TRUE', 'FALSE') ?? tokens.expected('true or false')) === 'TRUE';
  if (kind === 'number')
    return tokens.peek().kind === 'number' ? Number(tokens.next().text) : tokens.expected('a number of 0 or more');
  const choice = kind.find((own) => own === tokens.peek().text.toLowerCase()) ?? tokens.expected(kind.join(' or '));
  tokens.next();
  return choice;
}

function parseOption(tokens: Tokens, columns: readonly ColumnSpec[] | undefined): [setting: string, value: unknown] {
  const { text, at } = parseName(tokens, 'an option');
  const [setting, kind] =
    new Map(Object.entries(OPTIONS)).get(text.toLowerCase()) ??
    tokens.fail(`A stream has no option "${text}".${suggest(text, Object.keys(OPTIONS))}`, at);
  tokens.expect('=');
  return [setting, parseOptionValue(tokens, kind, columns)];
}

/** Parses what follows the name in CREATE STREAM. */
export function parseStreamSettings(tokens: Tokens): DeclaredSettings {
  const columns = tokens.sees('(') ? parseColumns(tokens) : undefined;
  const { at } = tokens.peek();
  if (!tokens.take('WITH', '(')) return { columns };
  const settings: DeclaredSettings = Object.fromEntries(tokens.list(() => parseOption(tokens, columns)));
  if (!tokens.take(')')) tokens.expected('"," or ")"');
  const { timePath, endPath, tolerance, events } = settings;
  if (timePath === undefined && (events === 'interval' || (endPath ?? tolerance) !== undefined))
    tokens.fail('Interval events, an end and a tolerance need a time, as in WITH (time = t).', at);
  return { columns, ...settings };
}
