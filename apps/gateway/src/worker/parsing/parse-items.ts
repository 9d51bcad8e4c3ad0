import { Refusal, type StreamInfo } from '#control';
import {
  EVERYTHING,
  MEGABYTE,
  StreamUnits,
  type ParsedPart,
  type ReadOptions,
  type UnitDeclaration,
  type Wanted,
} from '#formats';
import { summarize, type Observation, type Statistics } from '#planner';
import { createPartitioner, encodeItems, wantedForKey } from '#records';
import { checkCount, checkExpansion, checkSize } from '../../limits/publish-limits.js';
import { schemaOfStream } from '../stream-declaration.js';
import type { BodyReader, RemoteCollector } from './body-reader.js';
import { splitDocuments } from './split-documents.js';

const SAMPLE_BYTES_MAX = 16 * MEGABYTE;

export interface ItemsRequest {
  readonly stream: StreamInfo;
  /** The body's name in error messages. */
  readonly source: string;
  readonly options: ReadOptions;
  /** The size of each document, if the body has several. */
  readonly lengths?: readonly number[];
}

export interface ParsedItems {
  readonly bytes: number;
  readonly declarations: readonly UnitDeclaration[];
  /** What the reader left out or had to decide. */
  readonly warnings: readonly string[];
}

/** Sample items of a stream that is expected to bring `rate` items a second, and `itemsMax` in each request. */
export interface SampleRequest extends ItemsRequest {
  readonly rate: number;
  readonly itemsMax: number;
}

async function* partsOf(body: BodyReader, request: ItemsRequest, wanted: Wanted): AsyncGenerator<ParsedPart> {
  const { stream, source, options, lengths } = request;
  await body.takeTurn();
  const schema = schemaOfStream(stream);
  const checkBytes = (): void => {
    checkSize(body.bytes);
    checkExpansion(body.bytes, body.sentBytes);
  };
  let items = 0;
  for await (const chunks of splitDocuments(body.chunks(), lengths)) {
    for await (const part of body.parts({ source, chunks, options, schema, wanted }, checkBytes)) {
      checkCount((items += part.batch.length));
      yield part;
    }
  }
}

/** Parses published items in a worker thread, and passes their log records to `output`. */
export async function parseItems(
  body: BodyReader,
  request: ItemsRequest,
  output: RemoteCollector,
): Promise<ParsedItems> {
  const partitionRows = createPartitioner(request.stream);
  const units = new StreamUnits();
  const warnings: string[] = [];
  for await (const part of partsOf(body, request, wantedForKey(request.stream))) {
    units.observe(part, request.source);
    warnings.push(...part.notes);
    const records = partitionRows(part.batch).flatMap((rows, partition) =>
      Array.from(part.documents({ rows }), (document) => ({
        partition,
        count: document.count,
        bytes: encodeItems(document),
      })),
    );
    if (records.length > 0) await output.add(records);
  }
  return { bytes: body.bytes, declarations: units.declarations, warnings };
}

/** Computes statistics from the items in about the first `SAMPLE_BYTES_MAX` of the body. */
export async function summarizeSample(body: BodyReader, request: SampleRequest): Promise<Statistics> {
  const { rate, itemsMax } = request;
  const observed: Observation[] = [];
  let records = 0;
  for await (const part of partsOf(body, request, EVERYTHING)) {
    const sizes = [...part.documents({ itemsMax })].map((document) => encodeItems(document).length);
    observed.push({ batch: part.batch, bytes: sizes.reduce((a, b) => a + b, 0) });
    records += sizes.length;
    if (body.bytes > SAMPLE_BYTES_MAX) break;
  }
  if (records === 0) throw new Refusal(400, 'The body has no items to draw statistics from.');
  await body.takeTurn();
  const statistics = summarize(observed, rate);
  return { ...statistics, itemsPerRecord: statistics.itemsSeen / records };
}
