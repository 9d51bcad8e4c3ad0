import type { Batch } from '#batch';
import type { LogRecord } from '#log';
import { encodeResults, joinPackets, ResultsBuilder } from '#records';
import type { PendingWrites } from './pending-writes.js';

/** Results that a query has constructed share a record until it has this size. */
const RECORD_BYTES = 256 * 1024;

/** Gathers a subscription's results of one step into few records. They count as pending bytes meanwhile. */
export class Outbox {
  readonly #records: LogRecord[] = [];
  #draft: ResultsBuilder | undefined;
  #bytes = 0;

  constructor(private readonly writes: PendingWrites) {}

  add(results: Batch): void {
    if (results.origin) {
      const bytes = encodeResults(results);
      this.#closeDraft();
      this.#records.push({ first: 0, count: results.length, bytes });
      return this.#grow(bytes.length);
    }
    const before = this.#draft?.bytes ?? 0;
    const { bytes } = (this.#draft ??= new ResultsBuilder()).add(results);
    this.#grow(bytes - before);
    if (bytes > RECORD_BYTES) this.#closeDraft();
  }

  take(): Omit<LogRecord, 'first'>[] {
    this.#closeDraft();
    this.#grow(-this.#bytes);
    return this.#records.length > 1 ? [...joinPackets(this.#records.splice(0))] : this.#records.splice(0);
  }

  #closeDraft(): void {
    if (this.#draft) this.#records.push({ first: 0, count: this.#draft.length, bytes: this.#draft.encode() });
    this.#draft = undefined;
  }

  #grow(bytes: number): void {
    this.#bytes += bytes;
    this.writes.bytes += bytes;
  }
}
