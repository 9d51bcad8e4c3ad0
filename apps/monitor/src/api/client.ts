import type { ListPage, ProblemDetails } from './types.js';

const TOKEN_KEY = 'starglobe-token';
const PAGES = { entries: 1000, most: 5 };

export class ProblemError extends Error {
  constructor(readonly problem: ProblemDetails) {
    super(problem.detail);
  }
}

/** Stands for a request that got no answer at all. */
export const UNREACHABLE: ProblemDetails = { status: 0, detail: "The hub can't be reached." };

export function problemOf(error: unknown): ProblemDetails {
  return error instanceof ProblemError ? error.problem : UNREACHABLE;
}

/** Stores the token for as long as the tab is open. */
export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

export function dropToken(): void {
  sessionStorage.removeItem(TOKEN_KEY);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/**
 * A template tag that builds a route, and escapes its values. The route is relative, so the hub may be below any path.
 */
export function api(parts: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  return `v1/${String.raw(parts, ...values.map(encodeURIComponent))}`;
}

/** Sends a request with the stored token. Throws a ProblemError if the hub refuses it. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  if (hasToken()) headers.set('authorization', `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`);
  const response = await fetch(path, { ...init, headers, cache: 'no-store' });
  if (response.ok) return response;
  const { status } = response;
  const isProblem = response.headers.get('content-type')?.includes('problem+json');
  throw new ProblemError(
    isProblem
      ? ((await response.json()) as ProblemDetails)
      : { status, detail: `The hub's address answers ${status}.` },
  );
}

export async function ask<Answer>(path: string, init?: RequestInit): Promise<Answer> {
  return (await send(path, init)).json() as Promise<Answer>;
}

export function json(method: string, body: object): RequestInit {
  return { method, body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
}

/** Fetches a collection page by page, up to its first 5,000 items. */
export async function askAll<Item>(path: string, init?: RequestInit): Promise<Item[]> {
  const entries: Item[] = [];
  let after = '';
  for (let pages = 0; pages < PAGES.most; pages++) {
    const { items, next } = await ask<ListPage<Item>>(`${path}?limit=${PAGES.entries}${after}`, init);
    entries.push(...items);
    if (next === undefined) break;
    after = `&after=${encodeURIComponent(next)}`;
  }
  return entries;
}
