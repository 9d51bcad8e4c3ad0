import type { Batch } from '#batch';
import { createWriter, MEGABYTE, type FormatWriter } from '#formats';
import { layoutOf, type Query } from '#plan';
import type { BoundedOutput } from '#scheduler';
import { EVIDENCE_LIMITS } from '../limits/evidence-limits.js';

/** Counts a query's results, and keeps the first as lines of NDJSON. */
export class ResultSample implements BoundedOutput {
  readonly lines: string[] = [];
  count = 0;
  readonly #writer: FormatWriter;
  #bytesLeft = EVIDENCE_LIMITS.sampleMegabytes * MEGABYTE;

  constructor(
    query: Query,
    private readonly linesMax: number,
  ) {
    this.#writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  }

  get warnings(): string[] {
    return this.#bytesLeft < 0 ? [`only what fits in ${EVIDENCE_LIMITS.sampleMegabytes} MB is shown`] : [];
  }

  write(results: Batch): void {
    this.count += results.length;
    for (let row = 0; row < results.length && this.lines.length < this.linesMax && this.#bytesLeft >= 0; row++) {
      const line = this.#writer.write(results.slice(row, row + 1));
      if ((this.#bytesLeft -= line.length) >= 0) this.lines.push(line.toString().trimEnd());
    }
  }
}
