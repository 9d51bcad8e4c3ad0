import type { Batch } from '#batch';
import { createWriter, type Writer } from '#formats';
import { QueryRunner, type Awaitable, type Datasets, type SpillStore } from '#operators';
import { layoutOf, type PluginHost } from '#plan';
import { CommandError } from '../exit.js';
import { isPipe } from '../input-files.js';
import { print } from '../terminal/print.js';
import { warn } from '../terminal/report.js';
import type { Job } from './jobs.js';
import { OutputFile } from './output-file.js';
import type { Stream } from './streams.js';

/** A job that has started to write. Its methods give a promise only if there is something to wait for. */
export class Run {
  readonly runner: QueryRunner;
  readonly #writer: Writer;
  readonly #file: OutputFile | undefined;

  constructor(
    readonly job: Job,
    datasets: Datasets,
    store: SpillStore,
    host?: PluginHost,
  ) {
    const isLive = job.streams.some(({ files }) => files.some(isPipe));
    const finite = { scans: [...job.streams.keys()], store, isPiped: isLive };
    this.runner = new QueryRunner(job.query, undefined, host, () => datasets, finite);
    this.#writer = createWriter(job.format, layoutOf(job.query), {
      isLive,
      warn: (message) => warn(`${job.source.origin}: ${message}`),
    });
    this.#file = job.outputPath === undefined ? undefined : new OutputFile(job.outputPath, isLive);
  }

  start(): Awaitable<void> {
    return this.#output(this.#writer.head);
  }

  /** Without a batch, the stream has ended. */
  advance(stream: Stream, batch?: Batch, rows?: Int32Array, firstScan = 0): Awaitable<void> {
    const scan = this.job.streams.indexOf(stream, firstScan);
    if (scan < 0) return;
    const written = this.#write(scan, batch, rows);
    const rest = (): Awaitable<void> => this.advance(stream, batch, rows, scan + 1);
    return written ? written.then(rest) : rest();
  }

  /** Whether a join has read another stream less far. Reading that one first keeps the join small. */
  isAhead(stream: Stream): boolean {
    const { streams } = this.job;
    return streams.some(
      (own, index) => own === stream && this.runner.behind(index).some((other) => streams[other] !== stream),
    );
  }

  async close(): Promise<void> {
    for (const bytes of this.#writer.close()) await this.#output(bytes);
    this.#file?.flush();
  }

  #write(scan: number, batch?: Batch, rows?: Int32Array): Promise<void> | undefined {
    const blame = (error: unknown): never => {
      throw new CommandError(`${this.job.source.origin}: ${(error as Error).message}`);
    };
    let bytes: Awaitable<Buffer>;
    try {
      const write = (own: Batch): Buffer => this.#writer.write(own);
      // The end may bring any number of windows, so those are written as they come.
      const results = batch
        ? this.runner.push(batch, rows, scan)
        : this.runner.end(scan, (piece) => this.#output(write(piece)));
      bytes = results instanceof Promise ? results.then(write).catch(blame) : write(results);
    } catch (error) {
      return blame(error);
    }
    return bytes instanceof Promise ? bytes.then((own) => this.#output(own)) : this.#output(bytes);
  }

  #output(bytes: Buffer): Promise<void> | undefined {
    if (bytes.length === 0) return undefined;
    return this.#file ? void this.#file.write(bytes) : print(bytes);
  }
}
