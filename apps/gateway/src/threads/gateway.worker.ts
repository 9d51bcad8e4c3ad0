import { RelayedSchemas } from '#formats';
import { serveParent, type Remote } from '#threads';
import { readOpenings } from '../connectors/openings.js';
import { parseDataset } from '../datasets/parse-dataset.js';
import { Footprints } from '../monitor/footprints.js';
import { describeStream } from '../streams/describe-stream.js';
import { parseItems, summarizeSample } from '../streams/parse-items.js';
import { PieceWriters } from '../subscriptions/piece-writers.js';
import { BodyReader, type RemoteBody } from '../uploads/body-reader.js';
import { GATEWAY_ERRORS, type MainServices, type ThreadData, type WorkerApi } from './protocol.js';
import { Turns, type Job } from './turns.js';

function createApi(main: Remote<MainServices>, { hasSchemas, lastJob }: ThreadData): WorkerApi {
  const turns = new Turns((id) => (lastJob[0] = id));
  const writers = new PieceWriters(turns);
  const footprints = new Footprints(main);
  const turnsOf = (job: Job, left?: AbortSignal) => (): Promise<void> =>
    turns.take(job).then(() => left?.throwIfAborted());
  const readerOf = (job: Job, body: RemoteBody): BodyReader =>
    new BodyReader(body, turnsOf(job), hasSchemas ? new RelayedSchemas(main.findSchema) : undefined);
  return {
    parseItems: (job, body, request, sink) => parseItems(readerOf(job, body), request, sink),
    summarizeSample: (job, body, request) => summarizeSample(readerOf(job, body), request),
    parseDataset: (job, body, file, sink) => parseDataset(readerOf(job, body), file, sink),
    describeStream: (job, stream, left) => describeStream(main, stream, turnsOf(job, left)),
    drawFootprint: (job, request, left) => footprints.draw(request, turnsOf(job, left)),
    readOpenings: (job, request, left) => readOpenings(main, request, turnsOf(job, left)),
    writeResults: (job, opening, records) => writers.next(job, opening, records),
    closeResults: (job, opening) => writers.nextClosing(job, opening),
    discardResults: (job) => writers.discard(job),
  };
}

serveParent(GATEWAY_ERRORS, createApi);
