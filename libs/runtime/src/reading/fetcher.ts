import { Expired, type TopicPartition } from '#common';
import type { LogReader, LogRecord, LogReadResult } from '#log';

/** A read that returns more than this suggests that more records are waiting. */
const BACKLOG_BYTES = 2 ** 20;

/** What comes next at a position: a record, the partition's closing, or the news that retention has passed it. */
export type FetchOutcome = { readonly record: LogRecord } | { readonly closing: Buffer } | Expired;

interface OpenRead {
  readonly done: Promise<void>;
  /** Set for a read that waits until records arrive. It cancels that wait. */
  readonly waiting?: AbortController;
}

/** Reads one partition for a reader that only moves forwards. */
export class Fetcher {
  #records: LogRecord[] = [];
  #closing: Buffer | undefined;
  #error: Error | undefined;
  #request: OpenRead | undefined;
  #isBehind = true;

  /** `onFetched` is called when a read that was waiting in the background has returned. */
  constructor(
    private readonly log: Pick<LogReader, 'read'>,
    private readonly partition: TopicPartition,
    private readonly onFetched: () => void,
  ) {}

  /** Whether the reader has had everything that the partition held at the last read. */
  get isCaughtUp(): boolean {
    return !this.#isBehind && this.#records.length === 0 && !this.#closing && !this.#error;
  }

  /** Whether a read is waiting in the background, so that `onFetched` will be called when records arrive. */
  get isWaiting(): boolean {
    return this.isCaughtUp && this.#request?.waiting !== undefined;
  }

  /** Returns undefined if there is nothing to read now. With `keepsWatch`, a read then waits in the background. */
  async next(position: number, keepsWatch: boolean): Promise<FetchOutcome | undefined> {
    const known = this.#known(position);
    if (known) return known;
    if (!keepsWatch || this.#isBehind) {
      await (this.#request && !this.#request.waiting ? this.#request : this.#start(position)).done;
      const fetched = this.#known(position);
      if (fetched || !keepsWatch) return fetched;
    }
    if (!this.#request) this.#start(position, new AbortController());
    return undefined;
  }

  /** Under a backlog, fetches the records after the buffered ones while those are still being worked on. */
  readAhead(): void {
    const last = this.#records.at(-1);
    const bytes = this.#records.reduce((sum, record) => sum + record.bytes.length, 0);
    if (last && this.#isBehind && !this.#request && !this.#closing && bytes < 4 * BACKLOG_BYTES)
      this.#start(last.first + last.count);
  }

  /** Drops the buffered records and cancels the open request. */
  reset(isBehind = true): void {
    this.#request?.waiting?.abort();
    this.#request = undefined;
    this.#records = [];
    this.#closing = undefined;
    this.#error = undefined;
    this.#isBehind = isBehind;
  }

  /** Drops the buffered records that lie wholly before the reader's position. */
  passTo(position: number): void {
    const passed = this.#records.findIndex(({ first, count }) => first + count > position);
    this.#records.splice(0, passed < 0 ? Infinity : passed);
  }

  #known(position: number): FetchOutcome | undefined {
    this.passTo(position);
    if (this.#records.length > 0) return { record: this.#records[0] };
    if (this.#error instanceof Expired) return this.#error;
    if (this.#error) throw this.#error;
    return this.#closing && { closing: this.#closing };
  }

  #start(position: number, waiting?: AbortController): OpenRead {
    this.#request?.waiting?.abort();
    const finish = (outcome: LogReadResult | Error): void => {
      if (this.#request !== request) return;
      this.#request = undefined;
      if ('records' in outcome) this.#add(outcome);
      else this.#error = outcome;
      if (waiting) this.onFetched();
    };
    const request = { waiting, done: this.log.read(this.partition, position, waiting?.signal).then(finish, finish) };
    this.#request = request;
    return request;
  }

  #add({ records, closing }: LogReadResult): void {
    this.#records = this.#records.concat(records);
    this.#closing = closing;
    this.#isBehind = records.reduce((sum, { bytes }) => sum + bytes.length, 0) > BACKLOG_BYTES;
  }
}
