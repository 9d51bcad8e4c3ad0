import { useEffect, useState, useSyncExternalStore } from 'react';
import type { ProblemDetails } from '../api/types.js';
import { useHub } from '../hub/hub.js';
import { ResultFollower } from './follow-results.js';
import type { ResultRow } from './rows.js';

const REDRAW_MS = 400;

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

/** Follows a subscription's newest results, which stand still while updates are paused. `id` must not change. */
export function useResults(id: string): { readonly rows: readonly ResultRow[]; readonly problem?: ProblemDetails } {
  const [follower] = useState(() => new ResultFollower(id));
  const [rows, setRows] = useState<readonly ResultRow[]>([]);
  const [problem, setProblem] = useState<ProblemDetails>();
  const standsStill = useHub().isPaused && rows.length > 0;
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);
  useEffect(() => {
    // A browser has only six connections to a hub for all its tabs, so a hidden tab closes this one.
    if (isHidden) return undefined;
    const stop = new AbortController();
    void follower.follow(stop.signal);
    return () => stop.abort();
  }, [follower, isHidden]);
  useEffect(() => {
    if (standsStill) return undefined;
    const timer = setInterval(() => {
      setRows(follower.rows());
      setProblem(follower.problem);
    }, REDRAW_MS);
    return () => clearInterval(timer);
  }, [follower, standsStill]);
  return { rows, problem };
}
