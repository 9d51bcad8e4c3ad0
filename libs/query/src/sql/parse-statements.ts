import type { QueryLocation } from '#plan';
import { QUERY_LIMITS } from '../limits.js';
import { parseSelect, parseTableName } from './parse-select.js';
import { parseStreamSettings, type DeclaredSettings } from './parse-stream.js';
import { TermParser } from './parse-term.js';
import { EVENT_TYPE, meaningsOf, type Name, type RuleClauses, type Select, type TermOf } from './syntax.js';
import { Tokens } from './tokens.js';

type StatementBody =
  | { readonly kind: 'query' }
  | {
      readonly kind: 'create';
      readonly noun: 'view' | 'rule';
      readonly name: string;
      readonly isQuoted: boolean;
      readonly replace: boolean;
      readonly eventType?: string;
    }
  | {
      readonly kind: 'create-stream';
      readonly name: string;
      readonly ifNotExists: boolean;
      readonly settings: DeclaredSettings;
    }
  | {
      readonly kind: 'drop';
      readonly noun: 'view' | 'rule' | 'stream';
      readonly name: string;
      readonly isQuoted: boolean;
      readonly ifExists: boolean;
    };

/** A statement of a script. Its `text` is padded, so that its lines and columns are those of the whole script. */
export type Statement = StatementBody & { readonly text: string; readonly at: QueryLocation };

interface ParsedStatement {
  readonly meaning: StatementBody;
  readonly select?: Select;
  readonly rule?: RuleClauses;
}

/** In dQUOB's papers, a lone name selects that stream's events or, if it is a new type, all that the rule reads. */
function withWholeEvents(select: Select): Select {
  const [only, ...others] = select.selected;
  const { term } = only;
  if (others.length > 0 || select.eventType || only.alias || term.kind !== 'name' || term.names.length > 1)
    return select;
  const [item] = meaningsOf(term.names[0], select.from, ({ table }) => ('text' in table ? table.text : undefined));
  const whole = (...names: Name[]): Select['selected'] => [{ ...only, term: { ...term, kind: 'all', names } }];
  if (item) return { ...select, selected: whole(item.alias ?? term.names[0]) };
  return EVENT_TYPE.test(term.names[0].text) ? { ...select, eventType: term.names[0], selected: whole() } : select;
}

function parseAction(tokens: Tokens): TermOf<'call'> {
  tokens.take('FUNC');
  const { text: name, at } = parseTableName(tokens, "a plugin's function or operator");
  if (!tokens.sees('(')) return { kind: 'call', name, operands: [], at, depth: 1 };
  return new TermParser(tokens, () => parseSelect(tokens)).call(name, at);
}

function parseCreate(tokens: Tokens): ParsedStatement {
  const replace = tokens.take('OR', 'REPLACE');
  if (!replace && tokens.take('STREAM')) {
    const ifNotExists = tokens.take('IF', 'NOT', 'EXISTS');
    const { text: name } = parseTableName(tokens, "the stream's name");
    return { meaning: { kind: 'create-stream', name, ifNotExists, settings: parseStreamSettings(tokens) } };
  }
  const isRule = tokens.take('RULE');
  if (!isRule && !tokens.take('VIEW') && !tokens.take('MATERIALIZED', 'VIEW'))
    tokens.expected(replace ? 'VIEW or RULE' : 'STREAM, VIEW or RULE');
  const { text: name, isQuoted } = parseTableName(tokens, 'a name');
  const meaning = { kind: 'create', noun: isRule ? 'rule' : 'view', name, isQuoted, replace } as const;
  tokens.expect(isRule ? 'ON' : 'AS');
  if (!isRule) return { meaning, select: parseSelect(tokens) };
  const on = tokens.list(() => parseTableName(tokens, 'a stream'));
  tokens.expect('IF');
  const select = withWholeEvents(parseSelect(tokens, true));
  const action = tokens.take('THEN') ? parseAction(tokens) : undefined;
  return { meaning: { ...meaning, eventType: select.eventType?.text }, select, rule: { on, action } };
}

function parseDrop(tokens: Tokens): ParsedStatement {
  tokens.take('MATERIALIZED');
  const word = tokens.takeAny('STREAM', 'VIEW', 'RULE') ?? tokens.expected('STREAM, VIEW or RULE');
  const noun = word.toLowerCase() as Lowercase<typeof word>;
  const ifExists = tokens.take('IF', 'EXISTS');
  const { text: name, isQuoted } = parseTableName(tokens, 'a name');
  return { meaning: { kind: 'drop', noun, name, isQuoted, ifExists } };
}

/** Parses one statement, and the semicolons after it. */
export function parseStatement(tokens: Tokens): ParsedStatement {
  if (['INSERT', 'UPDATE', 'DELETE'].some((word) => tokens.sees(word)))
    tokens.fail('Items are added by publishing them, and never change.');
  const parsed: ParsedStatement = tokens.take('CREATE')
    ? parseCreate(tokens)
    : tokens.take('DROP')
      ? parseDrop(tokens)
      : { meaning: { kind: 'query' }, select: parseSelect(tokens) };
  if (tokens.peek().kind !== 'end' && !tokens.sees(';')) tokens.expected('the end of the statement');
  while (tokens.take(';'));
  return parsed;
}

/** Throws a QueryError if any statement is malformed. */
export function parseStatements(script: string): Statement[] {
  const tokens = new Tokens(script);
  const statements: Statement[] = [];
  do {
    if (statements.length === QUERY_LIMITS.statements)
      tokens.fail(`A script can have at most ${QUERY_LIMITS.statements} statements.`);
    const first = tokens.peek();
    const { meaning } = parseStatement(tokens);
    const padding = '\n'.repeat(first.at.line - 1) + ' '.repeat(first.at.column - 1);
    statements.push({ ...meaning, text: padding + tokens.textFrom(first), at: first.at });
  } while (tokens.peek().kind !== 'end');
  return statements;
}
