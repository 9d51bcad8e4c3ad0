import { parseNumeric, textOf, toAtomic, withAsciiMinus, type ValueType } from '#batch';

const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
/** Matches signed angles and dashes, which other tools must find unchanged. They can name no function or cell. */
const HARMLESS = /^ *(?:[+-]\d+(?:[ :°′'dhm] {0,2}\d+){0,2}(?:[.,]\d+)?[°′'″"dhms]?|-+|\+) *$/;

/** Quotes a cell if it needs that. Semicolons and tabs count too, since spreadsheets may split at them. */
export function quoted(text: string): string {
  return /[",;\t\r\n]|^[\s#]|\s$|^(?:null|NULL)$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Writes text as a cell. A leading apostrophe keeps a spreadsheet from running it as a formula. */
export function textCell(text: string): string {
  return quoted(FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text);
}

export function cellOf(text: string, type: ValueType): string {
  const value = toAtomic(text, type);
  return value !== undefined && parseNumeric(text) !== undefined
    ? withAsciiMinus(textOf(value).trim())
    : textCell(textOf(value));
}
