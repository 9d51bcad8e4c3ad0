import { Injectable } from '@nestjs/common';
import { BoundedCache, TopicEnded, TopicMissing } from '#common';
import { OptimizerClient, Refusal, unitsAdmission, type Caller, type StreamInfo } from '#control';
import { MEDIA_TYPES, optionsOfContentType, type AdmitUnits, type ReadOptions } from '#formats';
import { Log, type Append } from '#log';
import type { Statistics } from '#planner';
import { byReference } from '#threads';
import { GatewayThreads } from '../gateway-threads.js';
import { checkSize } from '../limits/publish-limits.js';
import { Metrics } from '../network/metrics.js';
import { HeldBodies } from '../uploads/held-bodies.js';
import type { RecordCollector } from '../worker/parsing/body-reader.js';
import type { ItemsRequest } from '../worker/parsing/parse-items.js';
import { GatewayStreamsService } from './streams.service.js';

const SOURCE = 'the body';
const CACHED_STREAMS_MAX = 10_000;

export interface PublishedBody {
  readonly caller: Caller;
  readonly chunks: AsyncIterable<Buffer>;
  readonly contentType?: string;
  readonly declaredBytes: number;
  /** The size of each document, if the body has several. */
  readonly lengths?: readonly number[];
}

/** The stream's missing values join the request's, and are stored with the items so that a replay reads them alike. */
function optionsOf(contentType: string | undefined, { missing = [] }: StreamInfo): ReadOptions {
  const options = contentType === undefined ? undefined : optionsOfContentType(contentType, 'Content-Type');
  if (!options) throw new Refusal(415, `The Content-Type must be one of: ${[...MEDIA_TYPES.keys()].join(', ')}.`);
  return { ...options, missing: [...new Set([...missing, ...(options.missing ?? [])])] };
}

/** Takes in published items: has a worker thread parse the body, and appends the records to the log. */
@Injectable()
export class IngestService {
  /** For each topic, the check that new items declare the same units as the earlier ones. */
  readonly #admissions = new BoundedCache<AdmitUnits>(CACHED_STREAMS_MAX);

  constructor(
    private readonly streams: GatewayStreamsService,
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly metrics: Metrics,
    private readonly bodies: HeldBodies,
    private readonly threads: GatewayThreads,
  ) {}

  /** Resolves once the items are durable. The warnings say what the reader left out or had to decide. */
  async publish(name: string, upload: PublishedBody, key?: string): Promise<{ accepted: number; warnings?: string[] }> {
    const { caller, chunks } = upload;
    const request = await this.#requestOf(name, upload);
    const { stream } = request;
    return this.bodies.hold(chunks, caller, async (body) => {
      const records: Append['records'][number][] = [];
      const output: RecordCollector = { add: (more) => void records.push(...more) };
      const { bytes, declarations, warnings } = await this.threads.run('publishing', caller, (api, job) =>
        api.parseItems(job, byReference(body), request, byReference(output)),
      );
      await this.#admissionOf(stream)(declarations, SOURCE);
      const accepted = await this.#write(stream, caller, () => this.log.append(stream.topic, { records, key }));
      this.metrics.countPublished(stream, accepted, bytes);
      return { accepted, warnings: warnings.length > 0 ? [...warnings] : undefined };
    });
  }

  /** Estimates a stream's statistics from sample items, without publishing them. See `SampleRequest`. */
  async summarize(name: string, upload: PublishedBody, rate: number, itemsMax: number): Promise<Statistics> {
    const { caller, chunks } = upload;
    const request = { ...(await this.#requestOf(name, upload)), rate, itemsMax };
    return this.bodies.hold(chunks, caller, (body) =>
      this.threads.run('bulk', caller, (api, job) => api.summarizeSample(job, byReference(body), request)),
    );
  }

  async end(name: string, caller: Caller): Promise<void> {
    const stream = await this.streams.writable(name, caller);
    await this.#write(stream, caller, () => this.log.end(stream.topic));
  }

  #admissionOf({ topic }: StreamInfo): AdmitUnits {
    return this.#admissions.get(topic, () =>
      unitsAdmission((asked) => this.optimizer.ask('settleUnits', asked), topic),
    );
  }

  async #requestOf(
    name: string,
    { caller, contentType, declaredBytes, lengths }: PublishedBody,
  ): Promise<ItemsRequest> {
    checkSize(declaredBytes);
    const stream = await this.streams.writable(name, caller);
    return { stream, source: SOURCE, options: optionsOf(contentType, stream), lengths };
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
      await this.streams.cache.renew(name, caller);
      throw new Refusal(503, `The stream "${name}" has just been made anew. Try again.`);
    }
  }
}
