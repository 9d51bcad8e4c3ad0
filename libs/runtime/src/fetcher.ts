import { Expired, type TopicPartition } from '#common';
import type { LogReader, LogRecord, Reading } from '#log';

/** A reading of this size shows that more is likely to be there. */
const BACKLOG_BYTES = 2 ** 20;

/** What is next at a position: a record, the partition's closing, or word that retention has passed it. */
export type Fetched = { readonly record: LogRecord } | { readonly closing: Buffer } | Expired;

interface Request {
  readonly done: Promise<void>;
  /** Set if it waits for records to come. */
  readonly waiting?: AbortController;
}

/** Reads one partition for a reader that only moves forwards. */
export class Fetcher {
  #records: LogRecord[] = [];
  #closing: Buffer | undefined;
  #error: Error | undefined;
  #request: Request | undefined;
  #isBehind = true;

  /** `onFetched` hears when a read that was waiting has returned. */
  constructor(
    private readonly log: Pick<LogReader, 'read'>,
    private readonly partition: TopicPartition,
    private readonly onFetched: () => void,
  ) {}

  /** It has given all that there was when it last looked. */
  get isCaughtUp(): boolean {
    return !this.#isBehind && this.#records.length === 0 && !this.#closing && !this.#error;
  }

  /** It will call `onFetched` when there is something to read. */
  get isWaiting(): boolean {
    return this.isCaughtUp && this.#request?.waiting !== undefined;
  }

  /** Undefined if there is nothing now. With `keepsWatch`, a read then waits in the background. */
  async next(position: number, keepsWatch: boolean): Promise<Fetched | undefined> {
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

  /** Under a backlog, fetches what follows the records that it holds, while the last of them are being worked on. */
  readAhead(): void {
    const last = this.#records.at(-1);
    const bytes = this.#records.reduce((sum, record) => sum + record.bytes.length, 0);
    if (last && this.#isBehind && !this.#request && !this.#closing && bytes < 4 * BACKLOG_BYTES)
      this.#start(last.first + last.count);
  }

  /** Drops what it holds and what it has asked for. */
  reset(isBehind = true): void {
    this.#request?.waiting?.abort();
    this.#request = undefined;
    this.#records = [];
    this.#closing = undefined;
    this.#error = undefined;
    this.#isBehind = isBehind;
  }

  /** Call it when the reader has come to a position, so that the records before it are let go. */
  passTo(position: number): void {
    const passed = this.#records.findIndex(({ first, count }) => first + count > position);
    this.#records.splice(0, passed < 0 ? Infinity : passed);
  }

  #known(position: number): Fetched | undefined {
    this.passTo(position);
    if (this.#records.length > 0) return { record: this.#records[0] };
    if (this.#error instanceof Expired) return this.#error;
    if (this.#error) throw this.#error;
    return this.#closing && { closing: this.#closing };
  }

  #start(position: number, waiting?: AbortController): Request {
    this.#request?.waiting?.abort();
    const finish = (outcome: Reading | Error): void => {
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

  #add({ records, closing }: Reading): void {
    this.#records = this.#records.concat(records);
    this.#closing = closing;
    this.#isBehind = records.reduce((sum, { bytes }) => sum + bytes.length, 0) > BACKLOG_BYTES;
  }
}
