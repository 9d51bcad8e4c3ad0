import type { Batch } from '#batch';
import { createWriter, type FormatWriter } from '#formats';
import type { Awaitable } from '#operators';
import { layoutOf } from '#plan';
import type { BoundedOutput } from '#scheduler';
import { isPipe } from '../files/input-files.js';
import { print } from '../terminal/print.js';
import { warn } from '../terminal/report.js';
import type { RunJob } from './jobs.js';
import { OutputFile } from './output-file.js';

/** Writes a job's results in its format, to its file or to standard output. */
export class JobOutput implements BoundedOutput {
  readonly #writer: FormatWriter;
  readonly #file: OutputFile | undefined;

  constructor({ queryText, streams, query, format, outputPath }: RunJob) {
    const isLive = streams.some(({ files }) => files.some(isPipe));
    this.#writer = createWriter(format, layoutOf(query), {
      isLive,
      warn: (message) => warn(`${queryText.origin}: ${message}`),
    });
    this.#file = outputPath === undefined ? undefined : new OutputFile(outputPath, isLive);
  }

  start(): Awaitable<void> {
    return this.#send(this.#writer.head);
  }

  write(results: Batch): Awaitable<void> {
    return this.#send(this.#writer.write(results));
  }

  async close(): Promise<void> {
    for (const bytes of this.#writer.close()) await this.#send(bytes);
    this.#file?.flush();
  }

  #send(bytes: Buffer): Awaitable<void> {
    if (bytes.length === 0) return;
    return this.#file ? this.#file.write(bytes) : print(bytes);
  }
}
