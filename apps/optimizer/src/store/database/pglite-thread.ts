import { setFlagsFromString } from 'node:v8';
import { Refusal } from '#control';
import { Thread } from '#threads';

/** Without this flag, V8 would spend a second of each start optimizing parts of Postgres that seldom run again. */
const OPTIMIZE_LATER = '--wasm-tiering-budget=100000000';
/** The thread holds one statement's rows at a time, and the largest reads all subscriptions. */
const HEAP_MEGABYTES = 2048;

/** A statement's result, with each value in Postgres's text form. */
interface TextResult {
  readonly fields: readonly { readonly name: string; readonly dataTypeID: number }[];
  readonly rows: readonly (readonly (string | null)[])[];
  readonly affectedRows?: number;
}

export interface PgliteApi {
  query(sql: string, values: unknown[]): Promise<TextResult>;
  close(): Promise<void>;
}

export interface PgliteParent {
  /** Says that Postgres has given up, after which PGlite loops for ever. */
  onAbort(): void;
}

/** The embedded metastore's Postgres, in a thread of its own. Its queries fail if it could not be opened. */
export class PgliteThread implements PgliteApi {
  readonly #thread: Thread<PgliteApi>;
  #closing: Promise<void> | undefined;

  /** Without a path, it is in memory. The caller must lock the folder, since two processes in it would lose rows. */
  constructor(
    readonly path: string | undefined,
    onError: (error: Error) => void,
  ) {
    const stopHub = (reason: string): void => {
      onError(new Error(reason));
      // A normal exit would wait for the log's writer thread.
      process.kill(process.pid, 'SIGKILL');
    };
    const parent: PgliteParent = {
      onAbort: () =>
        stopHub('the metastore could not write to its disk, so the hub stops; make room, and start it again'),
    };
    setFlagsFromString(OPTIMIZE_LATER);
    this.#thread = new Thread({ name: 'pglite', heapMegabytes: HEAP_MEGABYTES, errorClasses: [Refusal] }, parent, path);
    void this.#thread.ended.then(({ message }) => {
      if (!this.#closing) stopHub(`the metastore's thread has ended (${message}), so the hub stops; start it again`);
    });
  }

  query(sql: string, values: unknown[]): Promise<TextResult> {
    return this.#thread.api.query(sql, values);
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#thread.api.close().finally(() => this.#thread.end('the metastore is closed')));
  }
}
