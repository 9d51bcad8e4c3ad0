import type { IntList } from '#batch';
import { INPUT_LIMITS, TOO_MANY_CELLS } from '../../limits.js';
import type { InputPage } from '../../reading/page.js';
import { joinItems } from '../../reading/parser.js';
import { paddingStart, RowError, TextRows } from '../../table/text-rows.js';
import type { VotableField } from './votable-field.js';

const WORDS_MAX = INPUT_LIMITS.valuesPerItem + 1;
/** Absent strings are limited, because each costs memory but takes no byte of the input. */
const ABSENT_STRINGS_MAX = 256;

function withoutPadding(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ') end--;
  return text.slice(0, end);
}

/** Splits an array of strings. The last ones may be short or absent, since their padding is often dropped. */
function splitStrings({ column, isVariable, elements }: VotableField, text: string, width: number): string[] {
  const present = Math.ceil(text.length / width);
  const length = Math.max(present, isVariable || text === '' ? 0 : elements / width);
  if (length >= WORDS_MAX) throw new RowError(TOO_MANY_CELLS);
  if (length - present > ABSENT_STRINGS_MAX)
    throw new RowError(`the column "${column.name}" has only ${present} of its ${length} strings.`);
  return Array.from({ length }, (_, i) => withoutPadding(text.slice(i * width, (i + 1) * width)));
}

/** Splits the text of a TD into its values. */
function splitCell(field: VotableField, text: string): string[] {
  const { column, stringWidth, elements, isList, isVariable } = field;
  if (stringWidth !== undefined) return splitStrings(field, text, stringWidth);
  if (!isList && column.parts === 1) return [withoutPadding(text)];
  if (text.trim() === '') return isList ? [] : ['', ''];
  // The standard has blanks between numbers, but some archives write commas.
  const words =
    column.type === 'bit' ? text.replace(/\s/g, '').split('', WORDS_MAX) : text.trim().split(/\s*,\s*|\s+/, WORDS_MAX);
  if (words.length === WORDS_MAX) throw new RowError(TOO_MANY_CELLS);
  const expected = elements * column.parts;
  if (isVariable ? words.length % expected === 0 : words.length === expected) return words;
  throw new RowError(
    `the column "${column.name}" has ${words.length} value${words.length === 1 ? '' : 's'}, but needs ${isVariable ? 'a multiple of ' : ''}${expected}.`,
  );
}

/** The rows of a table in TABLEDATA. An item is a TR. */
export class TextualRows {
  rowsRead = 0;
  #rows: TextRows | undefined;

  constructor(
    private readonly fields: readonly VotableField[],
    private readonly prefix: string,
  ) {}

  /** Adds a row. Its cells are texts, or a start and an end offset in the page for each. */
  addRow(page: InputPage, start: number, end: number, cells: readonly string[] | IntList): void {
    const { fields } = this;
    const rows = (this.#rows ??= new TextRows(page));
    const width = 'reserve' in cells ? cells.length / 2 : cells.length;
    if (width !== fields.length)
      page.fail(
        start,
        `this row has ${width} cell${width === 1 ? '' : 's'}, but the table has ${fields.length} field${fields.length === 1 ? '' : 's'}.`,
      );
    try {
      rows.startRow();
      for (let i = 0; i < width; i++) {
        if ('reserve' in cells) this.#addRange(rows, fields[i], cells.values[2 * i], cells.values[2 * i + 1]);
        else rows.addTexts(fields[i].column, splitCell(fields[i], cells[i]));
      }
      rows.endRow(start, end);
      this.rowsRead++;
    } catch (error) {
      if (error instanceof RowError) page.fail(start, error.message);
      throw error;
    }
  }

  finishPage(): void {
    this.#rows?.finish();
    this.#rows = undefined;
  }

  toXml(rows: readonly Buffer[]): Buffer {
    return joinItems(`<${this.prefix}TABLEDATA>`, rows, '\n', `</${this.prefix}TABLEDATA>`);
  }

  #addRange(rows: TextRows, field: VotableField, start: number, end: number): void {
    const { column } = field;
    const { bytes } = rows.page;
    if (field.isList || column.parts > 1) rows.addTexts(column, splitCell(field, bytes.toString('utf8', start, end)));
    else rows.addRange(column, start, paddingStart(bytes, start, end));
  }
}
