import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { createPartitioner, wantedForKey } from '#connectors';
import { OptimizerClient, Refusal, unitsAdmission, type Caller, type StreamInfo } from '#control';
import {
  admitted,
  CHUNK_BYTES,
  EVERYTHING,
  MEDIA_TYPES,
  MEGABYTE,
  optionsOfContentType,
  readInput,
  type AdmitUnits,
  type Part,
  type ReadOptions,
  type Wanted,
} from '#formats';
import { Log, TopicEnded, TopicMissing, type Append } from '#log';
import { summarize, type Observation, type Statistics } from '#planner';
import { encodeItems } from '#records';
import { GatewaySettings } from '../gateway-settings.js';
import { Metrics } from '../network/metrics.js';
import { splitDocuments } from './split-documents.js';
import { StreamsService } from './streams.service.js';

const SOURCE = 'the body';
/** A request is held in memory until all of it has proved readable. Both count unzipped bytes. */
const BODY_BYTES_MAX = 256 * MEGABYTE;
const HELD_BYTES_MAX = 1024 * MEGABYTE;
const SAMPLE_BYTES_MAX = 16 * MEGABYTE;
/** Tiny items take far longer than their bytes suggest. */
const ITEMS_MAX = 10_000_000;
/** Real items zip by a factor of some tens. Padding reaches 1,000, and would take seconds to reach the limit on size. */
const EXPANSION = { factorMax: 500, fromBytes: 16 * MEGABYTE };
const TURN_MS = 20;
const CACHED_STREAMS_MAX = 10_000;

export interface Upload {
  readonly caller: Caller;
  readonly chunks: AsyncIterable<Buffer>;
  readonly contentType?: string;
  readonly declaredBytes: number;
  /** Set if it has several documents. */
  readonly lengths?: readonly number[];
}

/** The stream's sentinels join the request's, and are stored with the items, so that a replay reads them alike. */
function optionsOf(contentType: string | undefined, { missing = [] }: StreamInfo): ReadOptions {
  const options = contentType === undefined ? undefined : optionsOfContentType(contentType, 'Content-Type');
  if (!options) throw new Refusal(415, `The Content-Type must be one of: ${[...MEDIA_TYPES.keys()].join(', ')}.`);
  return { ...options, missing: [...new Set([...missing, ...(options.missing ?? [])])] };
}

function checkSize(bytes: number): void {
  if (bytes > BODY_BYTES_MAX)
    throw new Refusal(
      413,
      `A request can bring at most ${BODY_BYTES_MAX / MEGABYTE} MB. "starglobe publish" sends files of any size.`,
    );
}

function checkExpansion(bytes: number, sentBytes: number): void {
  if (bytes > EXPANSION.fromBytes && bytes > sentBytes * EXPANSION.factorMax)
    throw new Refusal(
      413,
      `The body expands to more than ${EXPANSION.factorMax} times its size. Send it unzipped, or in smaller requests.`,
    );
}

function checkCount(items: number): void {
  if (items > ITEMS_MAX)
    throw new Refusal(
      413,
      `A request can bring at most ${ITEMS_MAX} items. "starglobe publish" sends files of any size.`,
    );
}

@Injectable()
export class IngestService {
  #heldBytes = 0;
  /** By topic. */
  readonly #admissions = new Map<string, AdmitUnits>();

  constructor(
    private readonly streams: StreamsService,
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly metrics: Metrics,
    private readonly settings: GatewaySettings,
  ) {}

  /** Resolves once the items are durable. The warnings say what the reader left out or had to decide. */
  publish(name: string, upload: Upload, key: string | undefined): Promise<{ accepted: number; warnings?: string[] }> {
    return this.#holding(name, upload, wantedForKey, async (stream, parts, size) => {
      const partitionRows = createPartitioner(stream);
      const [records, warnings] = [[] as Append['records'][number][], [] as string[]];
      for await (const part of admitted(parts, SOURCE, this.#admissionOf(stream))) {
        warnings.push(...part.notes);
        partitionRows(part.batch).forEach((rows, partition) => {
          for (const document of part.documents({ rows }))
            records.push({ partition, count: document.count, bytes: encodeItems(document) });
        });
      }
      const accepted = await this.#write(stream, upload.caller, () => this.log.append(stream.topic, { records, key }));
      this.metrics.countPublished(stream, accepted, size());
      return { accepted, warnings: warnings.length > 0 ? warnings : undefined };
    });
  }

  /** The statistics of a stream that brings such items at this rate, `itemsMax` in a request. Only the first are read. */
  summarize(name: string, upload: Upload, rate: number, itemsMax: number): Promise<Statistics> {
    return this.#holding(
      name,
      upload,
      () => EVERYTHING,
      async (_, parts, size) => {
        const observed: Observation[] = [];
        let records = 0;
        for await (const part of parts) {
          const sizes = [...part.documents({ itemsMax })].map((document) => encodeItems(document).length);
          observed.push({ batch: part.batch, bytes: sizes.reduce((a, b) => a + b, 0) });
          records += sizes.length;
          if (size() > SAMPLE_BYTES_MAX) break;
        }
        if (records === 0) throw new Refusal(400, 'The body has no items to draw statistics from.');
        const statistics = summarize(observed, rate);
        return { ...statistics, itemsPerRecord: statistics.itemsSeen / records };
      },
    );
  }

  async end(name: string, caller: Caller): Promise<void> {
    const stream = await this.streams.writable(name, caller);
    await this.#write(stream, caller, () => this.log.end(stream.topic));
  }

  #admissionOf({ topic }: StreamInfo): AdmitUnits {
    if (this.#admissions.size > CACHED_STREAMS_MAX) this.#admissions.clear();
    const admit = this.#admissions.get(topic) ?? unitsAdmission(this.optimizer, topic);
    this.#admissions.set(topic, admit);
    return admit;
  }

  /** Reads an upload within the limits on what the gateway holds. */
  async #holding<Result>(
    name: string,
    { caller, chunks: body, contentType, declaredBytes, lengths }: Upload,
    wantedOf: (stream: StreamInfo) => Wanted,
    use: (stream: StreamInfo, parts: AsyncIterable<Part>, size: () => number) => Promise<Result>,
  ): Promise<Result> {
    checkSize(declaredBytes);
    const stream = await this.streams.writable(name, caller);
    const schema = this.streams.schemaOf(stream);
    let [size, sent, items] = [0, 0, 0];
    const onBytes = (count: number): void => {
      this.#heldBytes += count;
      checkSize((size += count));
      checkExpansion(size, sent);
      if (this.#heldBytes > HELD_BYTES_MAX)
        throw new Refusal(429, 'The gateway is taking in all that it can hold. Try again shortly.');
    };
    try {
      const [options, wanted, { schemas }] = [optionsOf(contentType, stream), wantedOf(stream), this.settings];
      const input = { source: SOURCE, options, schema, schemas, wanted, pageBytes: CHUNK_BYTES, onBytes };
      const received = (async function* () {
        for await (const chunk of body) {
          sent += chunk.length;
          yield chunk;
        }
      })();
      const parts = (async function* () {
        let turnStartMs = performance.now();
        for await (const chunks of splitDocuments(received, lengths)) {
          for await (const part of readInput({ ...input, chunks })) {
            checkCount((items += part.batch.length));
            yield part;
            // Much of a body may be in memory, and then nothing else would let other requests in.
            if (performance.now() - turnStartMs > TURN_MS)
              turnStartMs = await setImmediate().then(() => performance.now());
          }
        }
      })();
      return await use(stream, parts, () => size);
    } finally {
      this.#heldBytes -= size;
    }
  }

  async #write<Result>({ name, producer }: StreamInfo, caller: Caller, write: () => Promise<Result>): Promise<Result> {
    if (producer !== undefined)
      throw new Refusal(409, `The stream "${name}" is written by a plan or a named subscription, and by nobody else.`);
    try {
      return await write();
    } catch (error) {
      if (error instanceof TopicEnded)
        throw new Refusal(409, `The stream "${name}" has ended, and takes no more items.`);
      if (!(error instanceof TopicMissing)) throw error;
      await this.streams.known.renew(name, caller);
      throw new Refusal(503, `The stream "${name}" has just been made anew. Try again.`);
    }
  }
}
