import { LOG_ERRORS, NewerFormat } from '#common';
import { Refusal, type StreamInfo } from '#control';
import { InputError, OutputError, SchemaSourceError, type Description, type SchemaLookup } from '#formats';
import type { LogReader, LogRecord } from '#log';
import type { Statistics } from '#planner';
import { DamagedRecord } from '#records';
import type { Remote } from '#threads';
import type { OpeningsRequest } from '../connectors/openings.js';
import type { DatasetFile, ParsedDataset } from '../datasets/parse-dataset.js';
import type { FootprintRequest } from '../monitor/footprints.js';
import type { FootprintAnswer } from '../monitor/monitor-schemas.js';
import type { ItemsRequest, ParsedItems, SampleRequest } from '../streams/parse-items.js';
import type { ClosingPiece, Piece } from '../subscriptions/piece-writer.js';
import type { Opening } from '../subscriptions/piece-writers.js';
import type { RecordCallback, RemoteBody } from '../uploads/body-reader.js';
import type { Job } from './turns.js';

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
  parseItems(job: Job, body: RemoteBody, request: ItemsRequest, sink: Remote<RecordCallback>): Promise<ParsedItems>;
  summarizeSample(job: Job, body: RemoteBody, request: SampleRequest): Promise<Statistics>;
  parseDataset(job: Job, body: RemoteBody, file: DatasetFile, sink: Remote<RecordCallback>): Promise<ParsedDataset>;
  describeStream(job: Job, stream: StreamInfo, left: AbortSignal): Promise<Description>;
  drawFootprint(job: Job, request: FootprintRequest, left: AbortSignal): Promise<FootprintAnswer>;
  readOpenings(job: Job, request: OpeningsRequest, left: AbortSignal): Promise<Map<number, string>>;
  writeResults(job: Job, opening: Opening | undefined, records: readonly LogRecord[]): Promise<Piece>;
  closeResults(job: Job, opening: Opening | undefined): Promise<ClosingPiece>;
  discardResults(job: Job): void;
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
