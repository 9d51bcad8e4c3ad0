import type { Batch } from '#batch';
import { Expired } from '#common';
import type { Log, LogRecord } from '#log';
import { decodeResults, isDamaged } from '#records';

export const DAMAGED = 'its stored record is damaged';

/** Finds stored results by their positions. Results that lie close together share one read. */
export class ResultFinder {
  #records: readonly LogRecord[] = [];
  #decoded: { readonly record: LogRecord; readonly batch: Batch } | undefined;

  constructor(
    private readonly log: Pick<Log, 'read'>,
    private readonly topic: string,
  ) {}

  /** Returns the result, or the reason why it is lost. */
  async find(position: number): Promise<{ batch: Batch; row: number } | { loss: string }> {
    const holdsIt = ({ first, count }: LogRecord): boolean => first <= position && position < first + count;
    if (!this.#records.some(holdsIt)) this.#records = await this.#readFrom(position);
    const record = this.#records.find(holdsIt);
    if (!record) return { loss: 'it passed its retention before it could be sent' };
    if (this.#decoded?.record !== record) {
      if (isDamaged(record.bytes)) return { loss: DAMAGED };
      this.#decoded = { record, batch: decodeResults(record.bytes) };
    }
    return { batch: this.#decoded.batch, row: position - record.first };
  }

  async #readFrom(position: number): Promise<readonly LogRecord[]> {
    try {
      return (await this.log.read({ topic: this.topic, partition: 0 }, position)).records;
    } catch (error) {
      if (error instanceof Expired) return [];
      throw error;
    }
  }
}
