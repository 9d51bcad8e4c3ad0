import { useEffect, useState } from 'react';
import type { Problem } from '../api/client.js';
import { useHub } from '../hub/hub.js';
import { ResultFollower } from './follow-results.js';
import type { Row } from './rows.js';

const REDRAW_MS = 400;

/** The newest results, oldest first. They stand still while updates are paused. `id` must not change. */
export function useResults(id: string): { readonly rows: readonly Row[]; readonly problem?: Problem } {
  const [follower] = useState(() => new ResultFollower(id));
  const [rows, setRows] = useState<readonly Row[]>([]);
  const [problem, setProblem] = useState<Problem>();
  const standsStill = useHub().isPaused && rows.length > 0;
  useEffect(() => {
    const stop = new AbortController();
    void follower.follow(stop.signal);
    return () => stop.abort();
  }, [follower]);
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
