import { LOG_ERRORS, NewerFormat } from '#common';
import { Refusal, type StreamInfo } from '#control';
import { InputError, OutputError, SchemaSourceError, type Description, type SchemaLookup } from '#formats';
import type { LogReader, LogRecord } from '#log';
import type { Statistics } from '#planner';
import { DamagedRecord } from '#records';
import type { FootprintAnswer } from '../schemas/monitor-schemas.js';
import type { WorkerJob } from './fair-scheduler.js';
import type { RemoteBody, RemoteCollector } from './parsing/body-reader.js';
import type { DatasetFile, ParsedDataset } from './parsing/parse-dataset.js';
import type { ItemsRequest, ParsedItems, SampleRequest } from './parsing/parse-items.js';
import type { FootprintRequest } from './reading/footprints.js';
import type { PreviewsRequest } from './reading/result-previews.js';
import type { ClosingChunk, ResultChunk } from './writing/chunk-writer.js';
import type { WriterSetup } from './writing/chunk-writers.js';

/** The errors that decide a response's status, and so keep their class between the threads. */
export const GATEWAY_ERRORS = [
  Refusal,
  SchemaSourceError,
  InputError,
  OutputError,
  NewerFormat,
  DamagedRecord,
  ...LOG_ERRORS,
];

/** What a gateway's main thread can ask of its workers. Aborting a `signal` stops the work at its next turn. */
export interface WorkerApi {
  parseItems(job: WorkerJob, body: RemoteBody, request: ItemsRequest, output: RemoteCollector): Promise<ParsedItems>;
  summarizeSample(job: WorkerJob, body: RemoteBody, request: SampleRequest): Promise<Statistics>;
  parseDataset(job: WorkerJob, body: RemoteBody, file: DatasetFile, output: RemoteCollector): Promise<ParsedDataset>;
  describeStream(job: WorkerJob, stream: StreamInfo, signal: AbortSignal): Promise<Description>;
  drawFootprint(job: WorkerJob, request: FootprintRequest, signal: AbortSignal): Promise<FootprintAnswer>;
  readPreviews(job: WorkerJob, request: PreviewsRequest, signal: AbortSignal): Promise<Map<number, string>>;
  writeResults(job: WorkerJob, setup: WriterSetup | undefined, records: readonly LogRecord[]): Promise<ResultChunk>;
  closeResults(job: WorkerJob, setup: WriterSetup | undefined): Promise<ClosingChunk>;
  discardResults(job: WorkerJob): void;
}

/** What a gateway's threads can ask of its main thread. */
export interface MainServices extends LogReader {
  /** This exists only if `ThreadData.hasSchemas` is set. */
  readonly findSchema: SchemaLookup;
}

export interface ThreadData {
  readonly hasSchemas: boolean;
  /** Shared memory with the id of the job that has had the last turn, which can be read after the thread has died. */
  readonly lastJob: Int32Array;
}
