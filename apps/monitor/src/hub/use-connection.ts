import { useEffect, useState } from 'react';
import { api, ask, hasToken, keepToken, problemOf, UNREACHABLE } from '../api/client.js';
import { readEvents, waitToRetry } from '../api/events.js';
import type { OverviewAnswer, ProblemDetails, TokenAnswer } from '../api/types.js';
import { extendHistory } from './history.js';
import type { Hub } from './hub.js';

const byName = new Intl.Collator('en', { numeric: true }).compare;

export interface Connection {
  readonly status: 'connecting' | 'live' | 'locked' | 'unreachable';
  readonly problem?: ProblemDetails;
  readonly hub?: Hub;
  readonly isPaused: boolean;
  readonly togglePause: () => void;
  readonly unlock: (token: string) => void;
}

/** What the feed of overviews has brought so far. */
type FeedState = Pick<Connection, 'status' | 'problem' | 'hub'>;
type Update = (change: (state: FeedState) => FeedState) => void;

function withOverview({ hub }: FeedState, received: OverviewAnswer, soleOwner: string | undefined): FeedState {
  const overview = { ...received, peers: received.peers.toSorted((a, b) => byName(a.id, b.id)) };
  const history = extendHistory(hub?.history ?? [], overview);
  return { status: 'live', hub: { overview, soleOwner, history, updates: (hub?.updates ?? 0) + 1, isPaused: false } };
}

function needsToken(status: number): boolean {
  return status === 401 || (status === 403 && hasToken());
}

function withProblem({ hub }: FeedState, problem: ProblemDetails): FeedState {
  if (!needsToken(problem.status)) return { hub, status: 'unreachable', problem };
  return { hub, status: 'locked', problem: hasToken() ? problem : undefined };
}

async function askSoleOwner(signal: AbortSignal): Promise<string | undefined> {
  if (!hasToken()) return undefined;
  try {
    const { owner, scopes } = await ask<TokenAnswer>(api`tokens/self`, { signal });
    return scopes.includes('admin') ? undefined : owner;
  } catch (error) {
    // The hub answers 404 for the operator's token, which it doesn't store.
    if (problemOf(error).status === 404) return undefined;
    throw error;
  }
}

async function listen(stop: AbortSignal, update: Update): Promise<void> {
  const soleOwner = await askSoleOwner(stop);
  await readEvents(api`network/overview`, stop, ({ event, data }) => {
    const content: unknown = JSON.parse(data);
    if (event === 'overview') update((state) => withOverview(state, content as OverviewAnswer, soleOwner));
    if (event === 'problem') update((state) => withProblem(state, content as ProblemDetails));
  });
}

/** Follows the overview until it is stopped, or needs another token. */
async function follow(stop: AbortSignal, update: Update): Promise<void> {
  while (!stop.aborted) {
    const problem = await listen(stop, update).then(() => UNREACHABLE, problemOf);
    if (stop.aborted) return;
    update((state) => withProblem(state, problem));
    if (needsToken(problem.status)) return;
    await waitToRetry();
  }
}

export function useConnection(): Connection {
  const [state, setState] = useState<FeedState>({ status: 'connecting' });
  const [frozen, setFrozen] = useState<Hub>();
  const [unlocks, setUnlocks] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    void follow(stop.signal, setState);
    return () => stop.abort();
  }, [unlocks]);
  return {
    ...state,
    hub: frozen ?? state.hub,
    isPaused: frozen !== undefined,
    togglePause: () => setFrozen(frozen || !state.hub ? undefined : { ...state.hub, isPaused: true }),
    unlock: (token) => {
      keepToken(token);
      // What the earlier token was shown must not be shown to this one.
      setState({ ...state, hub: undefined });
      setFrozen(undefined);
      setUnlocks(unlocks + 1);
    },
  };
}
