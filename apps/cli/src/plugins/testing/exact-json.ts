import { randomUUID } from 'node:crypto';

/* JSON in which whole numbers beyond 2^53, such as ids, keep every digit as bigints. */

const MARK = randomUUID();
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function parseExactly(json: string): unknown {
  // The text is parsed unchanged first, so that a syntax error has its position in the text as it was written.
  JSON.parse(json);
  const marked = json.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${MARK}${token}"` : token,
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

export function stringifyExactly(value: unknown): string {
  const marked = JSON.stringify(value, (_, member: unknown) => (typeof member === 'bigint' ? MARK + member : member));
  return marked.replace(new RegExp(`"${MARK}(-?\\d+)"`, 'g'), '$1');
}
