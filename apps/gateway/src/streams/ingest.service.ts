import { Injectable } from '@nestjs/common';
import { Refusal, type StreamInfo } from '#control';
import {
  CHUNK_BYTES,
  MEDIA_TYPES,
  MEGABYTE,
  optionsOfContentType,
  readInput,
  schemaOfDtd,
  type ReadOptions,
} from '#formats';
import { Log, TopicEnded, TopicMissing, type Append } from '#log';
import { encodeItems } from '#records';
import { Metrics } from '../network/metrics.js';
import { createPartitioner } from './partitioner.js';
import { StreamsService } from './streams.service.js';

const SOURCE = 'the body';
/** A request is held in memory until all of it has proved readable. Both count unzipped bytes. */
const BODY_BYTES_MAX = 256 * MEGABYTE;
const HELD_BYTES_MAX = 1024 * MEGABYTE;

export interface Publication {
  readonly chunks: AsyncIterable<Buffer>;
  readonly contentType?: string;
  readonly declaredBytes: number;
  readonly key?: string;
}

function optionsOf(contentType: string | undefined): ReadOptions {
  const options = contentType === undefined ? undefined : optionsOfContentType(contentType, 'Content-Type');
  if (!options) throw new Refusal(415, `The Content-Type must be one of: ${[...MEDIA_TYPES.keys()].join(', ')}.`);
  return options;
}

function checkSize(bytes: number): void {
  if (bytes > BODY_BYTES_MAX)
    throw new Refusal(
      413,
      `A request can bring at most ${BODY_BYTES_MAX / MEGABYTE} MB. "starglobe publish" sends files of any size.`,
    );
}

@Injectable()
export class IngestService {
  #heldBytes = 0;

  constructor(
    private readonly streams: StreamsService,
    private readonly log: Log,
    private readonly metrics: Metrics,
  ) {}

  /** Resolves once the items are durable. The warnings say what the reader left out or had to decide. */
  async publish(name: string, publication: Publication): Promise<{ accepted: number; warnings?: string[] }> {
    checkSize(publication.declaredBytes);
    const stream = await this.streams.known.get(name);
    let size = 0;
    const onBytes = (count: number): void => {
      this.#heldBytes += count;
      checkSize((size += count));
      if (this.#heldBytes > HELD_BYTES_MAX)
        throw new Refusal(429, 'The gateway is taking in all that it can hold. Try again shortly.');
    };
    try {
      const { records, warnings } = await this.#read(stream, publication, onBytes);
      const accepted = await this.#write(name, () => this.log.append(stream.topic, { records, key: publication.key }));
      this.metrics.countPublished(name, accepted, size);
      return { accepted, warnings: warnings.length > 0 ? warnings : undefined };
    } finally {
      this.#heldBytes -= size;
    }
  }

  async end(name: string): Promise<void> {
    const { topic } = await this.streams.known.get(name);
    await this.#write(name, () => this.log.end(topic));
  }

  async #read(
    stream: StreamInfo,
    { chunks, contentType }: Publication,
    onBytes: (count: number) => void,
  ): Promise<{ records: Append['records']; warnings: string[] }> {
    const schema = stream.schema === undefined ? undefined : schemaOfDtd(stream.schema, 'schema');
    const partitionRows = createPartitioner(stream);
    const [records, warnings] = [[] as Append['records'][number][], [] as string[]];
    for await (const part of readInput({
      source: SOURCE,
      chunks,
      options: optionsOf(contentType),
      schema,
      pageBytes: CHUNK_BYTES,
      onBytes,
    })) {
      warnings.push(...part.notes);
      partitionRows(part.batch).forEach((rows, partition) => {
        for (const document of part.documents({ rows }))
          records.push({ partition, count: document.count, bytes: encodeItems(document) });
      });
    }
    return { records, warnings };
  }

  async #write<Result>(name: string, write: () => Promise<Result>): Promise<Result> {
    try {
      return await write();
    } catch (error) {
      if (error instanceof TopicEnded)
        throw new Refusal(409, `The stream "${name}" has ended, and takes no more items.`);
      if (!(error instanceof TopicMissing)) throw error;
      await this.streams.known.renew(name);
      throw new Refusal(503, `The stream "${name}" has just been made anew. Try again.`);
    }
  }
}
