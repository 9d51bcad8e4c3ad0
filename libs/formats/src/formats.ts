import { ARROW_FORMAT } from './arrow/arrow-writer.js';
import { decodeAvro, readAvro } from './avro/read-avro.js';
import { CsvWriter } from './csv/csv-writer.js';
import { pagedReader } from './reading/decoder.js';
import { EcsvParser } from './ecsv/ecsv-parser.js';
import { FitsParser } from './fits/fits-parser.js';
import { FITS_FORMAT } from './fits/fits-writer.js';
import { readCdsHeader } from './fixed/cds-header.js';
import { createTableParser } from './fixed/create-table-parser.js';
import { FixedParser } from './fixed/fixed-parser.js';
import { readIpacHeader } from './fixed/ipac-header.js';
import type { Format } from './format.js';
import { JsonParser } from './json/json-parser.js';
import { ndjsonWriterFor } from './json/ndjson-writer.js';
import { tableWriting } from './table/table-writer.js';
import { createTarWriter } from './tar/tar-writer.js';
import { VotableParser } from './votable/votable-parser.js';
import { VOTABLE_FORMAT } from './votable/votable-writer.js';
import { createXmlParser } from './xml/create-xml-parser.js';
import { xmlWriterFor } from './xml/xml-writer.js';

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
      reader: { read: readAvro, decode: ({ bytes }, source, choice) => decodeAvro(bytes, source, choice) },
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
