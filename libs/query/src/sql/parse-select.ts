import { parseName, seesName, TermParser } from './parse-term.js';
import { EVENT_TYPE, type Name, type Select, type Selected, type FromItem } from './syntax.js';
import type { Tokens } from './tokens.js';

/** These words may follow a table or a column, so without AS they are no alias. */
const FOLLOWERS = 'INNER LEFT RIGHT FULL CROSS NATURAL USING GROUP ORDER LIMIT OFFSET FETCH INTERSECT EXCEPT'.split(
  ' ',
);
const UNSUPPORTED: Record<string, string> = {
  ORDER: "There is no ORDER BY, since a stream has no end to wait for. Results come in the stream's order.",
  LIMIT: 'There is no LIMIT. Stop reading when you have enough results, as "head" does.',
  UNION: 'There is no UNION. Write two queries, or publish both kinds of item to one stream.',
  INTERSECT: 'There is no INTERSECT. Join the streams instead.',
  EXCEPT: 'There is no EXCEPT. To leave out what a catalogue has, use NOT EXISTS.',
  RIGHT: 'There is no RIGHT JOIN. Put the stream first, and LEFT JOIN the catalogue.',
  FULL: 'There is no FULL JOIN.',
  NATURAL: 'There is no NATURAL JOIN. Name the columns, as in USING (id).',
};

function parseAlias(tokens: Tokens): Name | undefined {
  if (tokens.take('AS')) return parseName(tokens, 'a name', true);
  return seesName(tokens) && !FOLLOWERS.some((word) => tokens.sees(word)) ? parseName(tokens, 'a name') : undefined;
}

/** A stream's name may have dots and hyphens in it, and a catalogue's a version. */
export function parseTableName(tokens: Tokens, what: string): Name {
  const first = tokens.peek();
  const name = parseName(tokens, what);
  const goesOn = (): boolean => tokens.peek().start === tokens.peek(-1).end;
  while (
    !name.isQuoted &&
    goesOn() &&
    (['.', '-'].some((own) => tokens.sees(own)) || ['word', 'number'].includes(tokens.peek().kind))
  )
    tokens.next();
  return name.isQuoted ? name : { ...name, text: tokens.textFrom(first) };
}

function parseInParentheses(tokens: Tokens): Select {
  tokens.expect('(');
  return tokens.closed(parseSelect(tokens));
}

function parseFrom(tokens: Tokens, terms: TermParser): FromItem[] {
  const item = (isLeft: boolean): FromItem => {
    const { at } = tokens.peek();
    const table = tokens.sees('(') ? parseInParentheses(tokens) : parseTableName(tokens, 'a stream or catalogue');
    return { table, alias: parseAlias(tokens), isLeft, at };
  };
  const joined = (own: FromItem): FromItem => {
    if (!tokens.take('USING', '('))
      return { ...own, on: tokens.take('ON') ? terms.term() : tokens.expected('ON or USING') };
    return { ...own, using: tokens.closed(tokens.list(() => parseName(tokens, 'a column'))) };
  };
  const items = [item(false)];
  for (;;) {
    if (tokens.take(',') || tokens.take('CROSS', 'JOIN')) items.push(item(false));
    else if (tokens.take('JOIN') || tokens.take('INNER', 'JOIN')) items.push(joined(item(false)));
    else if (tokens.take('LEFT', 'JOIN') || tokens.take('LEFT', 'OUTER', 'JOIN')) items.push(joined(item(true)));
    else return items;
  }
}

function parseSelected(tokens: Tokens, terms: TermParser): Selected {
  const first = tokens.peek();
  const term = terms.term();
  const text = tokens.textFrom(first).replace(/\s+/g, ' ');
  return { term, text, alias: term.kind === 'all' ? undefined : parseAlias(tokens) };
}

function parseView(tokens: Tokens): [Name, Select] {
  const name = parseName(tokens, 'a name');
  tokens.expect('AS');
  return [name, parseInParentheses(tokens)];
}

/** Whether a rule's SELECT starts by naming the event that it makes, as in `SELECT Notify_Ev AS d.timestep, ...`. */
function namesEvent(tokens: Tokens): boolean {
  return tokens.sees('', 'AS', '', '.') || (tokens.sees('', 'AS') && EVENT_TYPE.test(tokens.peek().text));
}

export function parseSelect(tokens: Tokens, isRule = false): Select {
  return tokens.nested(() => {
    const terms = new TermParser(tokens, () => parseSelect(tokens));
    const { at } = tokens.peek();
    const views = tokens.take('WITH') ? tokens.list(() => parseView(tokens)) : [];
    tokens.expect('SELECT');
    if (tokens.sees('DISTINCT'))
      tokens.fail('There is no DISTINCT. Use GROUP BY, with a window if the stream has no end.');
    if (tokens.sees('TOP') && tokens.peek(1).kind === 'number') tokens.fail(UNSUPPORTED.LIMIT.replace('LIMIT', 'TOP'));
    const eventType = isRule && namesEvent(tokens) ? parseName(tokens, "the event's type") : undefined;
    if (eventType) tokens.expect('AS');
    const selected = tokens.list(() => parseSelected(tokens, terms));
    if (!tokens.take('FROM')) tokens.expected('"," or FROM');
    const from = parseFrom(tokens, terms);
    const where = tokens.take('WHERE') ? terms.term() : undefined;
    const groups = tokens.take('GROUP', 'BY') ? tokens.list(() => terms.term()) : [];
    const having = tokens.take('HAVING') ? terms.term() : undefined;
    for (const [word, message] of Object.entries(UNSUPPORTED)) if (tokens.sees(word)) tokens.fail(message);
    return { views, eventType, selected, from, where, groups, having, at };
  });
}
