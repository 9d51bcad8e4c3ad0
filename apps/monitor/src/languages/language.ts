import { StreamLanguage, type StringStream } from '@codemirror/language';

export type Dialect = 'wxquery' | 'sql';

export const KEYWORDS: Record<Dialect, readonly string[]> = {
  wxquery:
    `and ascending by count declare descending diff div else every for idiv if in let mod namespace or order return
    satisfies some step then where`.split(/\s+/),
  sql: `AND AS BETWEEN BY CASE CAST CIRCLE CONTAINS CREATE DISTANCE DISTINCT ELSE END EXISTS FALSE FROM GROUP HAVING IN IS
    JOIN LEFT LIKE NOT NULL ON OR POINT POLYGON REPLACE RULE SELECT THEN TRUE VIEW WHEN WHERE WITH`.split(/\s+/),
};

const SQL_START = /^(?:--|\/\*|(?:select|with|create)\b)/i;
const COMMENTS: Record<Dialect, readonly [string, string]> = { wxquery: ['(:', ':)'], sql: ['/*', '*/'] };

export function dialectOf(text: string): Dialect {
  return SQL_START.test(text.trimStart()) ? 'sql' : 'wxquery';
}

interface State {
  /** The text's first token decides the dialect. */
  dialect?: Dialect;
  isInComment: boolean;
}

function token(line: StringStream, state: State): string | null {
  if (line.eatSpace()) return null;
  const dialect = (state.dialect ??= dialectOf(line.string.slice(line.pos)));
  const isSql = dialect === 'sql';
  const [opening, closing] = COMMENTS[dialect];
  if (state.isInComment || line.match(opening)) {
    state.isInComment = !(line.skipTo(closing) && line.match(closing));
    if (state.isInComment) line.skipToEnd();
    return 'comment';
  }
  if (isSql && line.match(/^--.*/)) return 'comment';
  if (line.match(/^(?:"[^"]*"?|'[^']*'?)/)) return 'string';
  if (line.match(/^(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?/i)) return 'number';
  if (line.match(/^\$[\w-]+/)) return 'variableName';
  if (!isSql && line.match(/^(?:<\/?[a-z_][\w:.-]*\/?>?)/i)) return 'tagName';
  const isStep = /[/.@]$/.test(line.string.slice(0, line.pos));
  if (line.match(/^(?:[a-z]+:)?[a-z][\w-]*(?=\()/i)) return 'typeName';
  if (!line.match(isSql ? /^[\p{L}_][\p{L}\d_]*/u : /^[\p{L}_][\p{L}\d_-]*/u)) return (line.next(), null);
  return !isStep && KEYWORDS[dialect].includes(isSql ? line.current().toUpperCase() : line.current())
    ? 'keyword'
    : null;
}

/** Highlights both query languages. It only colours the text, and leaves it to the hub to check the query. */
export const queryLanguage = StreamLanguage.define<State>({ startState: () => ({ isInComment: false }), token });
