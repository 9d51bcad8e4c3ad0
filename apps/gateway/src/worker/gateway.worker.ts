import { RelayedSchemas } from '#formats';
import { serveParent, type Remote } from '#threads';
import { FairScheduler, type WorkerJob } from './fair-scheduler.js';
import { BodyReader, type RemoteBody } from './parsing/body-reader.js';
import { parseDataset } from './parsing/parse-dataset.js';
import { parseItems, summarizeSample } from './parsing/parse-items.js';
import { GATEWAY_ERRORS, type MainServices, type ThreadData, type WorkerApi } from './protocol.js';
import { describeStream } from './reading/describe-stream.js';
import { Footprints } from './reading/footprints.js';
import { readPreviews } from './reading/result-previews.js';
import { ChunkWriters } from './writing/chunk-writers.js';

function createApi(main: Remote<MainServices>, { hasSchemas, lastJob }: ThreadData): WorkerApi {
  const scheduler = new FairScheduler((id) => (lastJob[0] = id));
  const writers = new ChunkWriters(scheduler);
  const footprints = new Footprints(main);
  const turnsOf = (job: WorkerJob, signal?: AbortSignal) => (): Promise<void> =>
    scheduler.takeTurn(job).then(() => signal?.throwIfAborted());
  const readerOf = (job: WorkerJob, body: RemoteBody): BodyReader =>
    new BodyReader(body, turnsOf(job), hasSchemas ? new RelayedSchemas(main.findSchema) : undefined);
  return {
    parseItems: (job, body, request, output) => parseItems(readerOf(job, body), request, output),
    summarizeSample: (job, body, request) => summarizeSample(readerOf(job, body), request),
    parseDataset: (job, body, file, output) => parseDataset(readerOf(job, body), file, output),
    describeStream: (job, stream, signal) => describeStream(main, stream, turnsOf(job, signal)),
    drawFootprint: (job, request, signal) => footprints.draw(request, turnsOf(job, signal)),
    readPreviews: (job, request, signal) => readPreviews(main, request, turnsOf(job, signal)),
    writeResults: (job, setup, records) => writers.next(job, setup, records),
    closeResults: (job, setup) => writers.nextClosing(job, setup),
    discardResults: (job) => writers.discard(job),
  };
}

serveParent(GATEWAY_ERRORS, createApi);
