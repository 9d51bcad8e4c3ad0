import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { Structure, type Field } from '#batch';
import {
  OptimizerClient,
  Refusal,
  type Caller,
  type DatasetInfo,
  type DatasetRequest,
  type DatasetSummary,
} from '#control';
import {
  CHUNK_BYTES,
  MEGABYTE,
  optionsOfContentType,
  optionsOfParameters,
  readInput,
  readRegion,
  REGION_BYTES_MAX,
} from '#formats';
import { Log, type Append } from '#log';
import { CATALOG_ROWS_MAX } from '#operators';
import { encodeItems, encodeRegion } from '#records';
import { GatewaySettings } from '../gateway-settings.js';
import { readAll } from '../http/validate.js';

/** Unzipped. Each peer that reads it holds it in memory. */
const CATALOG_BYTES_MAX = 1024 * MEGABYTE;
const APPEND_BYTES = 8 * MEGABYTE;
const UPLOADS_MAX = 4;
const IN_FORCE = { patienceMs: 60_000, pollMs: 50 };

interface DatasetBody {
  readonly source: string;
  readonly chunks: AsyncIterable<Buffer>;
  readonly contentType?: string;
}

type UploadAnswer = DatasetInfo & { readonly warnings?: readonly string[] };
type Written = DatasetSummary & { readonly warnings: readonly string[] };

/** Writes each new version of a catalogue or region to a topic of its own. Nothing changes unless all of it is readable. */
@Injectable()
export class UploadsService {
  #running = 0;

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly settings: GatewaySettings,
  ) {}

  /** Resolves once the version is in force, or when the peers have had long enough to load it. */
  async upload(request: DatasetRequest, body: DatasetBody, caller: Caller): Promise<UploadAnswer> {
    const { kind, name } = request;
    const { warnings, topic, ...summary } = await this.#write(request, body, caller);
    let info = await this.optimizer.ask('putDataset', { caller, ...request, topic, summary });
    for (const deadline = Date.now() + IN_FORCE.patienceMs; !info.inForce && Date.now() < deadline;) {
      await setTimeout(IN_FORCE.pollMs);
      const now = await this.optimizer.ask('getDataset', { caller, kind, label: name }).catch(() => undefined);
      info = { ...info, inForce: now?.inForce ?? false };
    }
    return { ...info, warnings: warnings.length > 0 ? warnings : undefined };
  }

  async #write(request: DatasetRequest, body: DatasetBody, caller: Caller): Promise<Written & { topic: string }> {
    if (this.#running >= UPLOADS_MAX)
      throw new Refusal(429, 'The gateway is taking all the uploads that it can. Try again shortly.');
    this.#running++;
    let topic: string | undefined;
    try {
      topic = await this.optimizer.ask('prepareDataset', { caller, ...request });
      const written = await (request.kind === 'catalog'
        ? this.#writeCatalog(topic, body)
        : this.#writeRegion(topic, body));
      await this.log.end(topic);
      return { ...written, topic };
    } catch (error) {
      // If this fails too, the optimizer deletes the topic later.
      if (topic !== undefined) void this.log.deleteTopic(topic).catch(() => undefined);
      throw error;
    } finally {
      this.#running--;
    }
  }

  async #writeCatalog(topic: string, { source, chunks, contentType = '' }: DatasetBody): Promise<Written> {
    const [structure, warnings, records] = [new Structure(), [] as string[], [] as Append['records'][number][]];
    let [rows, bytes, appended, received] = [0, 0, 0, 0];
    let declared: readonly Field[] = [];
    let format = '';
    const append = async (): Promise<void> => {
      if (records.length > 0) await this.log.append(topic, { records: records.splice(0) });
      appended = bytes;
    };
    const onBytes = (count: number): void => {
      if ((received += count) > CATALOG_BYTES_MAX || rows > CATALOG_ROWS_MAX)
        throw new Refusal(
          413,
          `A catalogue can have at most ${CATALOG_ROWS_MAX} rows and ${CATALOG_BYTES_MAX / MEGABYTE} MB.`,
        );
    };
    const onFormat = (found: string): void => void (format = found);
    const options =
      optionsOfContentType(contentType, 'Content-Type') ?? optionsOfParameters(contentType, 'Content-Type');
    const { schemas } = this.settings;
    for await (const part of readInput({
      source,
      chunks,
      options,
      schemas,
      pageBytes: CHUNK_BYTES,
      onBytes,
      onFormat,
    })) {
      warnings.push(...part.notes);
      structure.observe(part.batch);
      declared = part.schema ?? declared;
      for (const document of part.documents()) {
        const record = { partition: 0, count: document.count, bytes: encodeItems(document) };
        records.push(record);
        [rows, bytes] = [rows + record.count, bytes + record.bytes.length];
      }
      if (bytes - appended > APPEND_BYTES) await append();
    }
    onBytes(0);
    // JSON's `[]` is plainly an empty list, while a lone XML element may as well be a service's error.
    const isBlank = rows === 0 && declared.length === 0 && format !== 'json';
    if (received === 0 || isBlank)
      throw new Refusal(400, `${source} is empty. For a catalogue without rows, send a header alone.`);
    await append();
    if (rows === 0) {
      // Without rows, only the header can show whether it has the columns that subscriptions read.
      structure.absorb(declared);
      warnings.push('the catalogue has no rows.');
    }
    return { rows, bytes, fields: structure.items, warnings };
  }

  async #writeRegion(topic: string, { source, chunks }: DatasetBody): Promise<Written> {
    const file = await readAll(chunks, REGION_BYTES_MAX, 'A region');
    const { type, squareDegrees } = await readRegion(source, file);
    await this.log.append(topic, { records: [{ partition: 0, count: 1, bytes: encodeRegion(file) }] });
    return { type, squareDegrees, bytes: file.length, warnings: squareDegrees === 0 ? ['the region is empty.'] : [] };
  }
}
