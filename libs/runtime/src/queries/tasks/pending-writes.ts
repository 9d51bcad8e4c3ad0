import type { LogRecord } from '#log';
import { ENTRY_COST_BYTES, type EntryChanges } from '../../checkpoint/entries.js';

/** One member's records and state that wait for the commit. They are kept apart so that they alone can be undone. */
export class PendingWrites {
  /** The cost of storing the pending writes, expressed as a size. */
  bytes = 0;
  #records: LogRecord[] = [];
  #state: EntryChanges = new Map();

  /** A count of 0 closes the member's output. */
  addRecord(record: LogRecord): void {
    this.#records.push(record);
    this.bytes += record.bytes.length;
  }

  setEntry(key: string, bytes: Buffer | undefined): void {
    this.#state.set(key, bytes);
    this.bytes += ENTRY_COST_BYTES + (bytes?.length ?? 0);
  }

  take(): { records: LogRecord[]; state: EntryChanges } {
    const taken = { records: this.#records, state: this.#state };
    this.#records = [];
    this.#state = new Map();
    this.bytes = 0;
    return taken;
  }
}
