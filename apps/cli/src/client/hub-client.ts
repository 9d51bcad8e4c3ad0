import { BackOff } from '#common';
import type { ListPage, ProblemDetails } from '#control';
import { CommandError, EXIT, usageError } from '../exit.js';
import { warn } from '../terminal/report.js';

const OUTAGE_MS_MAX = 120_000;
const NO_CONNECTION = ['ECONNREFUSED', 'ENOTFOUND'];
const RETRY_BACK_OFF = { firstMs: 100, mostMs: 2000 };

export interface ClientOptions {
  readonly url: string;
  readonly token?: string;
}

/** The hub has refused a request, and a retry would not help. */
export class HubRefusal extends CommandError {
  constructor(readonly problem: ProblemDetails) {
    super(problem.detail, problem.status === 400 ? EXIT.usage : EXIT.failed);
  }
}

/** The hub was out of reach or busy, so the request is worth another try. */
export class Outage extends CommandError {}

/** An outage in which no connection was made, so the hub has not seen the request. */
export class Unreachable extends Outage {}

/** A `catch` handler that swallows a 404, for things that need not exist. */
export function ignoreAbsence(error: unknown): undefined {
  if (!(error instanceof HubRefusal) || error.problem.status !== 404) throw error;
}

interface Call {
  readonly json?: object;
  readonly body?: Buffer | Blob;
  readonly headers?: Record<string, string>;
}

/** A template tag that builds a URL's path, and encodes each name or id in it. */
export function route(strings: TemplateStringsArray, ...parts: (string | number)[]): string {
  if (parts.some((part) => /^\.{0,2}$/.test(String(part))))
    throw usageError('A name or id must have more to it than dots.');
  return String.raw({ raw: strings }, ...parts.map(encodeURIComponent));
}

/** The client of a hub's REST API. `send` returns the response, and `ask` returns its JSON. */
export class HubClient {
  readonly #url: string;
  readonly #authorization: Record<string, string>;

  constructor({ url, token }: ClientOptions) {
    if (!/^https?:\/\//.test(url) || !URL.canParse(url))
      throw usageError(`"${url}" is no hub's address. Write it as in http://127.0.0.1:7700.`);
    this.#url = url.replace(/\/+$/, '');
    this.#authorization = token ? { authorization: `Bearer ${token}` } : {};
  }

  async send(method: string, path: string, { json, body, headers }: Call = {}): Promise<Response> {
    const request = {
      method,
      headers: { ...this.#authorization, ...(json && { 'content-type': 'application/json' }), ...headers },
      body: json ? JSON.stringify(json) : body,
    };
    const response = await this.orOutage(fetch(this.#url + path, request));
    if (response.ok) return response;
    const isProblem = response.headers.get('content-type')?.startsWith('application/problem+json');
    const { status } = response;
    const problem = isProblem
      ? ((await this.orOutage(response.json())) as ProblemDetails)
      : { status, detail: `${this.#url} answered ${status}, and not as a StarGlobe hub does.` };
    throw [429, 502, 503, 504].includes(status) ? new Outage(problem.detail) : new HubRefusal(problem);
  }

  async ask<Answer>(method: string, path: string, call?: Call): Promise<Answer> {
    return (await this.orOutage((await this.send(method, path, call)).json())) as Answer;
  }

  /** Fetches all pages of a collection. */
  async listAll<Entry>(path: string, parameters?: URLSearchParams): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const query = new URLSearchParams(parameters); ;) {
      const { items, next } = await this.ask<ListPage<Entry>>('GET', `${path}?${query.toString()}`);
      entries.push(...items);
      if (next === undefined) return entries;
      query.set('after', next);
    }
  }

  /** Awaits a transfer, and turns a failure of the connection into an Outage. */
  async orOutage<Result>(transfer: Promise<Result>): Promise<Result> {
    try {
      return await transfer;
    } catch (error) {
      const { cause, message } = error as Error & { cause?: NodeJS.ErrnoException };
      throw new (NO_CONNECTION.includes(cause?.code ?? '') ? Unreachable : Outage)(
        `Can't reach a hub at ${this.#url} (${cause?.code ?? cause?.message ?? message}). Is "starglobe serve" running?`,
      );
    }
  }
}

/** Retries through an outage. `attempt` must be safe to repeat. It calls `onProgress` to say that an outage is over. */
export async function withRetries<Result>(attempt: (onProgress: () => void) => Promise<Result>): Promise<Result> {
  let outage: { sinceMs: number; backOff: BackOff } | undefined;
  for (;;) {
    try {
      return await attempt(() => (outage = undefined));
    } catch (error) {
      if (!(error instanceof Outage) || (outage && Date.now() - outage.sinceMs > OUTAGE_MS_MAX)) throw error;
      if (!outage) warn(`${error.message} Trying for up to ${OUTAGE_MS_MAX / 1000} s.`);
      outage ??= { sinceMs: Date.now(), backOff: new BackOff(RETRY_BACK_OFF) };
      await outage.backOff.wait();
    }
  }
}
