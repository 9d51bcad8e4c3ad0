/* These tests say what the text of a cell looks like. They alone lay out a table without declared columns. */

import { isPlaceholder, parseNumeric } from '#batch';

export const COMMA_DECIMAL = /^[+−-]?(?:\d*|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][+−-]?\d+)?$/;
export const COMMA_GROUPED = /^[+−-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?$/;
export const POINT_GROUPED = /^[+−-]?[1-9]\d{0,2}(?:\.\d{3})+$/;
export const SPACE_GROUPED = /^[+−-]?[1-9]\d{0,2}(?:[ \u00a0\u202f]\d{3})+(?:[.,]\d+)?$/;

const MARKED_NUMBERS = [COMMA_DECIMAL, COMMA_GROUPED, POINT_GROUPED, SPACE_GROUPED];
const ANGLE = /^[+−-]?\d{1,3}(?::\d\d?|[hd°] ?\d\d?| \d\d \d\d)(?:[\d :.,ms'"′″]{0,20})[NS]?$/;
const DATE = /^(?:\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?|\d{4}:\d{3})(?:$|[T :])/;
const LIMIT = /^[<>~≤≥] ?[+−-]?[\d.]+(?:e[+-]?\d+)?$/i;

/** The catalogues whose objects are commonly typed with a space before their number. */
const CATALOGUE =
  /^(?:M|NGC|IC|HD|HIP|HR|SAO|TYC|TIC|KIC|TOI|GJ|Gl|UGC|PGC|ESO|[34]C|Mrk|Mkn|Abell|Arp|SN|AT|GRB|FRB|PKS|PSR|QSO)$/;
const CATALOGUE_NUMBER = /^[JB]?\d+(?![\d.,:])/;

const UNIT_SYMBOL =
  /^(?:deg(?:rees?)?|°|rad(?:ians?)?|arc(?:min|sec)|[muµ]as|h:?m:?s|d:?m:?s|(?:hh|dd):mm:ss(?:\.s+)?|[mnuµ]?Jy|[kMG]?pc|[kcmnuµ]m|[kMGT]?eV|[kMG]?Hz|ergs?|[ML]sun|sol(?:Mass|Lum|Rad)|Angstrom|Å|AU|dex|[MG]yr|mmag|ms|sr)$/;
/** These units are also common as names of columns. */
const UNIT_OR_NAME =
  /^(?:[smdhKW%]|(?:AB)?mag|[mM]?(?:jd|JD)|UTC?|sec(?:onds?)?|min|hr|hours?|days?|yr|years?|counts?|cts?|ph|pix(?:els?)?|ADU|beam)$/;
const BRACKETS = /^\[(.*)\]$|^\((.*)\)$/;
const UNIT_CHARACTERS_MAX = 64;

export function isNumber(cell: string): boolean {
  return parseNumeric(cell) !== undefined || MARKED_NUMBERS.some((own) => own.test(cell));
}

/** Whether a cell is a number, a limit, an angle or a date. Rows have such values, and a header lacks them. */
export function isValue(cell: string): boolean {
  return isNumber(cell) || ANGLE.test(cell) || DATE.test(cell) || LIMIT.test(cell);
}

export function isPrecise(cell: string): boolean {
  return ANGLE.test(cell) || (/\.\d\d/.test(cell) && isNumber(cell));
}

export function isText(cell: string): boolean {
  return !isValue(cell) && !isPlaceholder(cell);
}

/** Whether two words are the name of one object, as M and 87 are. */
export function isDesignation(first = '', second = ''): boolean {
  return CATALOGUE.test(first) && CATALOGUE_NUMBER.test(second);
}

export function isCoordinateName(name: string): boolean {
  return /^_?(?:ra|de|dec|g?lon|g?lat)(?:j2000|deg)?(?![a-z])/i.test(name);
}

function symbolsOf(cell: string): string[] {
  return cell.length > UNIT_CHARACTERS_MAX ? [] : cell.split(/[\s/*.^()+\d-]+/).filter((own) => own && own !== 'e');
}

export function mayBeUnit(cell: string): boolean {
  const symbols = symbolsOf(cell);
  const isKnown = (symbol: string): boolean => UNIT_SYMBOL.test(symbol) || UNIT_OR_NAME.test(symbol);
  return BRACKETS.test(cell) || UNIT_SYMBOL.test(cell) || (symbols.length > 0 && symbols.every(isKnown));
}

/** Whether a cell is a unit that nobody would give a column as its name. */
export function isSurelyUnit(cell: string): boolean {
  if (!mayBeUnit(cell)) return false;
  return BRACKETS.test(cell) || cell.includes('/') || [cell, ...symbolsOf(cell)].some((own) => UNIT_SYMBOL.test(own));
}

/** Returns a unit without its brackets, or "" for a placeholder such as a dash. */
export function bareUnit(cell: string): string {
  const bare = cell.replace(BRACKETS, '$1$2').trim();
  return isPlaceholder(bare) ? '' : bare;
}

/** Says for each column whether it has cells of this kind, and at least as many as it has of other text. */
export function columnsOf(
  isKind: (cell: string) => boolean,
  rows: readonly (readonly string[])[],
  width: number,
): boolean[] {
  return Array.from({ length: width }, (_, column) => {
    const cells = rows.map((row) => row.at(column) ?? '').filter((cell) => !isPlaceholder(cell));
    return cells.length > 0 && cells.filter(isKind).length >= cells.length / 2;
  });
}
