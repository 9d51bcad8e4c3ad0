import type { Format } from './format.js';
import { ARROW_FORMAT } from './formats/arrow/arrow-writer.js';
import { decodeAvro, readAvro } from './formats/avro/read-avro.js';
import { CsvWriter } from './formats/csv/csv-writer.js';
import { EcsvParser } from './formats/ecsv/ecsv-parser.js';
import { FitsParser } from './formats/fits/fits-parser.js';
import { FITS_FORMAT } from './formats/fits/fits-writer.js';
import { readCdsHeader } from './formats/fixed/cds-header.js';
import { createTableParser } from './formats/fixed/create-table-parser.js';
import { FixedParser } from './formats/fixed/fixed-parser.js';
import { readIpacHeader } from './formats/fixed/ipac-header.js';
import { JsonParser } from './formats/json/json-parser.js';
import { ndjsonWriterFor } from './formats/json/ndjson-writer.js';
import { createTarWriter } from './formats/tar/tar-writer.js';
import { VotableParser } from './formats/votable/votable-parser.js';
import { VOTABLE_FORMAT } from './formats/votable/votable-writer.js';
import { createXmlParser } from './formats/votable/xml-or-votable.js';
import { xmlWriterFor } from './formats/xml/xml-writer.js';
import { pagedReader } from './reading/decoder.js';
import { tableWriting } from './table/table-writer.js';

/** Every format that is read or written, by the name that users give and log records store. */
export const FORMATS = {
  xml: {
    title: 'XML',
    mediaType: 'application/xml',
    reading: {
      reader: pagedReader(createXmlParser),
      extensions: ['xml'],
      otherMediaTypes: ['text/xml'],
      opening: /^\s*</,
    },
    writing: { create: ({ root }) => xmlWriterFor(root) },
  },
  json: {
    title: 'JSON',
    mediaType: 'application/json',
    reading: { reader: pagedReader(() => new JsonParser('json')), extensions: ['json'], opening: /^\s*[[{]/ },
  },
  ndjson: {
    title: 'NDJSON',
    mediaType: 'application/x-ndjson',
    reading: {
      reader: pagedReader(() => new JsonParser('ndjson')),
      extensions: ['ndjson', 'jsonl'],
      otherMediaTypes: ['application/ndjson', 'application/jsonl'],
    },
    writing: { create: ({ columns }) => ndjsonWriterFor(columns) },
  },
  csv: {
    title: 'CSV',
    mediaType: 'text/csv',
    reading: {
      reader: pagedReader(createTableParser),
      extensions: ['csv', 'tsv'],
      otherMediaTypes: ['text/tab-separated-values'],
      isPlainTable: true,
    },
    writing: { create: ({ columns }, options) => new CsvWriter(columns, options) },
  },
  ecsv: {
    title: 'ECSV',
    mediaType: 'text/x-ecsv',
    reading: {
      reader: pagedReader((options) => new EcsvParser(options)),
      extensions: ['ecsv'],
      signature: '# %ECSV',
      passesFor: 'csv',
      isPlainTable: true,
    },
  },
  ipac: {
    title: 'IPAC',
    mediaType: 'text/x-ipac',
    reading: {
      reader: pagedReader((options) => new FixedParser(readIpacHeader, options)),
      extensions: ['ipac'],
      isPlainTable: true,
    },
  },
  cds: {
    title: 'CDS',
    mediaType: 'text/x-cds',
    reading: {
      reader: pagedReader((options) => new FixedParser(readCdsHeader, options)),
      extensions: ['mrt'],
      isPlainTable: true,
    },
  },
  votable: {
    title: 'VOTable',
    mediaType: 'application/x-votable+xml',
    reading: { reader: pagedReader((options) => new VotableParser(options)), extensions: ['vot', 'votable'] },
    writing: { ...tableWriting(VOTABLE_FORMAT), extension: 'vot' },
  },
  fits: {
    title: 'FITS',
    mediaType: 'application/fits',
    reading: {
      reader: pagedReader((options) => new FitsParser(options), 'binary'),
      extensions: ['fits', 'fit', 'fts', 'evt'],
      otherMediaTypes: ['image/fits'],
      isBinary: true,
      opening: /^SIMPLE {2}=/,
    },
    writing: { ...tableWriting(FITS_FORMAT), isBinary: true, needsCount: true },
  },
  avro: {
    title: 'Avro',
    mediaType: 'application/avro',
    reading: {
      reader: { read: readAvro, decode: decodeAvro },
      extensions: ['avro'],
      otherMediaTypes: ['avro/binary'],
      isBinary: true,
      signature: 'Obj\x01',
      // A framed message starts with a zero, and so does any schema id below 16 million.
      opening: /^\0\0/,
    },
  },
  arrow: {
    title: 'Arrow',
    mediaType: 'application/vnd.apache.arrow.stream',
    writing: { ...tableWriting(ARROW_FORMAT), extension: 'arrows', isBinary: true },
  },
  tar: {
    title: 'tar',
    mediaType: 'application/x-tar',
    writing: { create: (_, { before }) => createTarWriter(before), isBinary: true },
  },
} satisfies Record<string, Format>;
