import { parseNumeric, textOf, toAtomic, withAsciiMinus, type ValueType } from '#batch';

const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
/** Signed angles and dashes, which other tools must find as they are. They can name no function and no cell. */
const HARMLESS = /^ *(?:[+-]\d+(?:[ :°′'dhm] {0,2}\d+){0,2}(?:[.,]\d+)?[°′'″"dhms]?|-+|\+) *$/;

/** Spreadsheets may also split at semicolons and tabs. */
export function quoted(text: string): string {
  return /[",;\t\r\n]|^[\s#]|\s$|^(?:null|NULL)$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** An apostrophe keeps a spreadsheet from running text as a formula. */
export function textCell(text: string): string {
  return quoted(FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text);
}

export function cellOf(text: string, type: ValueType): string {
  const value = toAtomic(text, type);
  return value !== undefined && parseNumeric(text) !== undefined
    ? withAsciiMinus(textOf(value).trim())
    : textCell(textOf(value));
}
