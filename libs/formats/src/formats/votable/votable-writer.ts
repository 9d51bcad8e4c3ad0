import { isAscii } from 'node:buffer';
import { ByteWriter, Literal } from '#batch';
import { scalarsOf, textAt, valuesOf, type Chunk, type Texts } from '../../table/chunk.js';
import type { OutputColumn, OutputType } from '../../table/columns.js';
import { doubleAt, isTrue, wholeAt } from '../../table/numbers.js';
import type { OutputTable, TableEncoder, TableFormat } from '../../table/table-writer.js';
import { distinctNames, Escaper, rowTexts } from '../../table/text.js';
import { isJsonNumber } from '../../text/json-text.js';
import { escapeAttribute, escapeText, isPlainText, NOT_IN_XML } from '../xml/xml-writer.js';
import { systemElements } from './votable-systems.js';

const DATATYPES: Partial<Record<OutputType, string>> = {
  boolean: 'boolean',
  uint8: 'unsignedByte',
  int16: 'short',
  int32: 'int',
  int64: 'long',
  float32: 'float',
  float64: 'double',
};
const OPENING = `<?xml version="1.0" encoding="UTF-8"?>
<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">
<RESOURCE type="results">
`;
const CLOSING = '</TABLEDATA></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n';
const FIRST_CELL = new Literal('<TR><TD>');
const NEXT_CELL = new Literal('</TD><TD>');
const ROW_END = new Literal('</TD></TR>\n');
const SPACE = new Literal(' ');
const TRUE = new Literal('T');
const FALSE = new Literal('F');

/** Writes the value or row that has this number. */
type Write = (index: number, out: ByteWriter) => void;

function respelled(texts: Texts, index: number, type: OutputType): string {
  if (!type.startsWith('float')) return String(wholeAt(texts, index));
  const value = doubleAt(texts, index);
  return Number.isFinite(value) ? String(value) : value > 0 ? '+Inf' : '-Inf';
}

function valueWriter(texts: Texts, column: OutputColumn, missing: string, escaper: Escaper): Write {
  const { bytes, offsets } = texts;
  const { type } = column;
  const blank = new Literal(missing);
  const isPlain = type === 'string' ? isPlainText : isJsonNumber;
  return (i, out) => {
    const start = offsets[i];
    const end = offsets[i + 1];
    if (start === end) out.literal(blank);
    else if (type === 'boolean') out.literal(isTrue(texts, i) ? TRUE : FALSE);
    else if (isPlain(bytes, start, end)) out.append(bytes, start, end);
    else out.text(type === 'string' ? escapeText(escaper.escape(textAt(texts, i), column)) : respelled(texts, i, type));
  };
}

function cellWriter(chunk: Chunk, column: OutputColumn, escaper: Escaper): Write {
  const values = valuesOf(chunk, column.path);
  if (column.type === 'string') return valueWriter(rowTexts(values, column), column, '', escaper);
  if (!column.isList) return valueWriter(scalarsOf(values), column, '', escaper);
  const member = valueWriter(values, column, column.type === 'boolean' ? '?' : String(column.blank ?? NaN), escaper);
  const { starts } = values;
  return (row, out) => {
    for (let i = starts[row]; i < starts[row + 1]; i++) {
      if (i > starts[row]) out.literal(SPACE);
      member(i, out);
    }
  };
}

/** Returns the columns that need `unicodeChar`, since `char` is for ASCII alone. */
function unicodePaths({ columns, chunks, isLive }: OutputTable): Set<string> {
  const paths = columns.filter(({ type }) => type === 'string').map(({ path }) => path);
  const found = new Set(isLive ? paths : []);
  for (const chunk of paths.length > found.size ? chunks : [])
    for (const path of paths) if (!isAscii(valuesOf(chunk, path).bytes)) found.add(path);
  return found;
}

/** Writes the elements between RESOURCE and DATA. */
function declarationsOf(table: OutputTable, escaper: Escaper): string[] {
  const unicode = unicodePaths(table);
  // astropy makes an ID of each name, and warns of those that it has to change.
  const ids = distinctNames(
    table.columns,
    (path, suffix) => path.replace(/[^\w.-]/gu, '_').replace(/^(?![A-Za-z_])/, '_') + suffix,
    (id) => id,
  );
  const { elements, refs } = systemElements(table.columns, { takenIds: ids });
  const fields = table.columns.map((column, i) => {
    const { path, type, isList, fixedLength, blank, unit, ucd, xtype } = column;
    const attributes = Object.entries({
      name: path.trim() === '' ? ids[i] : path,
      ID: ids[i] === path ? undefined : ids[i],
      datatype: DATATYPES[type] ?? (unicode.has(path) ? 'unicodeChar' : 'char'),
      arraysize: type === 'string' ? '*' : isList ? String(fixedLength ?? '*') : undefined,
      unit,
      ucd,
      xtype,
      ref: refs[i],
    }).map(([key, value]) => (value ? ` ${key}="${escapeAttribute(escaper.escape(value, column))}"` : ''));
    return `<FIELD${attributes.join('')}${blank === undefined ? '/>' : `><VALUES null="${blank}"/></FIELD>`}`;
  });
  return [...elements, '<TABLE name="results">', ...fields];
}

function encoder(table: OutputTable): TableEncoder {
  const escaper = new Escaper('XML', NOT_IN_XML, table.warn);
  return {
    header: Buffer.from(`${OPENING}${declarationsOf(table, escaper).join('\n')}\n<DATA><TABLEDATA>\n`),
    rows(chunk) {
      const cells = table.columns.map((column) => cellWriter(chunk, column, escaper));
      const out = new ByteWriter(chunk.rows * cells.length * 24);
      for (let row = 0; row < chunk.rows; row++) {
        for (let i = 0; i < cells.length; i++) {
          out.literal(i === 0 ? FIRST_CELL : NEXT_CELL);
          cells[i](row, out);
        }
        out.literal(ROW_END);
      }
      return [out.view()];
    },
    end: () => [Buffer.from(CLOSING)],
  };
}

/** Results are written as TABLEDATA, in which an empty cell is missing. Only the members of a list need a blank. */
export const VOTABLE_FORMAT: TableFormat = {
  name: 'VOTable',
  storage: (type, { isList, hasMissing }) =>
    type in DATATYPES ? (isList && hasMissing ? 'blanked' : 'plain') : undefined,
  encoder,
};
