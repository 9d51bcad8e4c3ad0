import { Structure, type Field } from '#batch';
import { Refusal, type DatasetSummary } from '#control';
import { MEGABYTE, optionsOfContentType, optionsOfParameters, readRegion, REGION_BYTES_MAX } from '#formats';
import { CATALOG_ROWS_MAX } from '#operators';
import type { DatasetKind } from '#plan';
import { encodeItems, encodeRegion } from '#records';
import { readAll } from '../../http/read-all.js';
import type { BodyReader, RemoteCollector } from './body-reader.js';

/** The largest catalogue, when unzipped. Each peer that reads a catalogue holds it in memory. */
const CATALOG_BYTES_MAX = 1024 * MEGABYTE;

export interface DatasetFile {
  readonly kind: DatasetKind;
  /** The file's name in error messages. */
  readonly source: string;
  readonly contentType?: string;
}

export type ParsedDataset = DatasetSummary & { readonly warnings: readonly string[] };

async function parseCatalog(body: BodyReader, file: DatasetFile, output: RemoteCollector): Promise<ParsedDataset> {
  const { source, contentType = '' } = file;
  const structure = new Structure();
  const warnings: string[] = [];
  let rows = 0;
  let bytes = 0;
  let declared: readonly Field[] = [];
  let format = '';
  const checkSize = (): void => {
    if (body.bytes > CATALOG_BYTES_MAX || rows > CATALOG_ROWS_MAX)
      throw new Refusal(
        413,
        `A catalogue can have at most ${CATALOG_ROWS_MAX} rows and ${CATALOG_BYTES_MAX / MEGABYTE} MB.`,
      );
  };
  const onFormat = (found: string): void => void (format = found);
  const options = optionsOfContentType(contentType, 'Content-Type') ?? optionsOfParameters(contentType, 'Content-Type');
  for await (const part of body.parts({ source, chunks: body.chunks(), options, onFormat }, checkSize)) {
    warnings.push(...part.notes);
    structure.observe(part.batch);
    declared = part.schema ?? declared;
    const records = Array.from(part.documents(), (document) => ({
      partition: 0,
      count: document.count,
      bytes: encodeItems(document),
    }));
    for (const record of records) {
      rows += record.count;
      bytes += record.bytes.length;
    }
    await output.add(records);
  }
  checkSize();
  // JSON's `[]` is plainly an empty list, while a lone XML element may as well be a service's error.
  const isBlank = rows === 0 && declared.length === 0 && format !== 'json';
  if (body.bytes === 0 || isBlank)
    throw new Refusal(400, `${source} is empty. For a catalogue without rows, send a header alone.`);
  if (rows === 0) {
    // Without rows, only the header can show whether it has the columns that subscriptions read.
    structure.absorb(declared);
    warnings.push('the catalogue has no rows.');
  }
  return { rows, bytes, fields: structure.items, warnings };
}

async function parseRegion(body: BodyReader, { source }: DatasetFile, output: RemoteCollector): Promise<ParsedDataset> {
  const file = await readAll(body.chunks(), REGION_BYTES_MAX, 'A region');
  await body.takeTurn();
  const { type, squareDegrees } = await readRegion(source, file);
  await output.add([{ partition: 0, count: 1, bytes: encodeRegion(file) }]);
  return { type, squareDegrees, bytes: file.length, warnings: squareDegrees === 0 ? ['the region is empty.'] : [] };
}

/** Parses a catalogue or region in a worker thread, and passes its log records to `output`. */
export function parseDataset(body: BodyReader, file: DatasetFile, output: RemoteCollector): Promise<ParsedDataset> {
  return file.kind === 'catalog' ? parseCatalog(body, file, output) : parseRegion(body, file, output);
}
