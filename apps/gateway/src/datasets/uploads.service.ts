import { Injectable } from '@nestjs/common';
import { pollUntil } from '#common';
import { OptimizerClient, Refusal, type Caller, type DatasetInfo, type DatasetRequest } from '#control';
import { MEGABYTE } from '#formats';
import { Log, type Append } from '#log';
import { byReference } from '#threads';
import { GatewayThreads } from '../gateway-threads.js';
import { FairShares } from '../uploads/fair-shares.js';
import { HeldBodies } from '../uploads/held-bodies.js';
import type { HeldBody } from '../uploads/held-body.js';
import type { RecordCollector } from '../worker/parsing/body-reader.js';
import type { DatasetFile, ParsedDataset } from '../worker/parsing/parse-dataset.js';

const APPEND_BYTES = 8 * MEGABYTE;
const UPLOADS_MAX = 4;
const IN_FORCE_POLLING = { everyMs: 50, timeoutMs: 60_000 };

type DatasetBody = Omit<DatasetFile, 'kind'> & { readonly chunks: AsyncIterable<Buffer> };

type UploadAnswer = DatasetInfo & { readonly warnings?: readonly string[] };

/** Writes each version of a catalogue or region to a new topic. Nothing changes unless the whole file is readable. */
@Injectable()
export class UploadsService {
  readonly #running = new FairShares(UPLOADS_MAX);

  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
    private readonly bodies: HeldBodies,
    private readonly threads: GatewayThreads,
  ) {}

  /** Resolves once the version is in force, or when the peers have had long enough to load it. */
  async upload(request: DatasetRequest, body: DatasetBody, caller: Caller): Promise<UploadAnswer> {
    const { kind, name } = request;
    const { warnings, topic, ...summary } = await this.#write(request, body, caller);
    const info = await this.optimizer.ask('putDataset', { caller, ...request, topic, summary });
    const isInForce = async (): Promise<boolean> =>
      (await this.optimizer.ask('getDataset', { caller, kind, label: name }).catch(() => undefined))?.inForce ?? false;
    const inForce = info.inForce || (await pollUntil(isInForce, IN_FORCE_POLLING));
    return { ...info, inForce, warnings: warnings.length > 0 ? warnings : undefined };
  }

  async #write(
    request: DatasetRequest,
    { chunks, ...file }: DatasetBody,
    caller: Caller,
  ): Promise<ParsedDataset & { topic: string }> {
    const { owner = '' } = caller;
    if (!this.#running.take(owner, 1))
      throw new Refusal(429, 'The gateway is taking all the uploads that it can. Try again shortly.');
    let topic: string | undefined;
    try {
      const prepared = await this.optimizer.ask('prepareDataset', { caller, ...request });
      topic = prepared;
      const written = await this.bodies.hold(chunks, caller, (body) =>
        this.#append(prepared, body, { ...file, kind: request.kind }, caller),
      );
      await this.log.end(topic);
      return { ...written, topic };
    } catch (error) {
      // If this fails too, the optimizer deletes the topic later.
      if (topic !== undefined) void this.log.deleteTopic(topic).catch(() => undefined);
      throw error;
    } finally {
      this.#running.giveBack(owner, 1);
    }
  }

  async #append(topic: string, body: HeldBody, file: DatasetFile, caller: Caller): Promise<ParsedDataset> {
    const records: Append['records'][number][] = [];
    const flush = async (): Promise<void> => {
      if (records.length > 0) await this.log.append(topic, { records: records.splice(0) });
      body.free();
    };
    const output: RecordCollector = {
      async add(more) {
        records.push(...more);
        if (records.reduce((sum, { bytes }) => sum + bytes.length, 0) > APPEND_BYTES) await flush();
      },
    };
    const parsed = await this.threads.run('bulk', caller, (api, job) =>
      api.parseDataset(job, byReference(body), file, byReference(output)),
    );
    await flush();
    return parsed;
  }
}
