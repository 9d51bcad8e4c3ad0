import { useEffect, useRef, useState } from 'react';
import { ask, problemOf } from '../api/client.js';
import type { ProblemDetails } from '../api/types.js';
import { useHub } from './hub.js';

/** Requests wait longer than a held key takes to repeat, so that running through a list doesn't fetch each entry. */
const SETTLING_MS = 60;

interface Resource<Answer> {
  /** The last answer, which is kept while the hub can't be reached. */
  readonly answer?: Answer;
  readonly problem?: ProblemDetails;
  readonly renew: () => void;
}

/**
 * Fetches `path`, and again about every `seconds`. It counts the hub's pushed updates instead of time, so it rests
 * while those are paused and recovers when they do. `load` must be the same function in each render.
 */
export function useResource<Answer>(
  path: string | undefined,
  seconds = 2,
  load: (path: string, init: RequestInit) => Promise<Answer> = ask,
): Resource<Answer> {
  const { updates } = useHub();
  const [last, setLast] = useState<{ path?: string; answer?: Answer; problem?: ProblemDetails }>({});
  const [renewals, setRenewals] = useState(0);
  const request = useRef<() => void>(undefined);

  useEffect(() => {
    if (path === undefined) return undefined;
    const stop = new AbortController();
    let isAsking = false;
    request.current = () => {
      if (isAsking) return;
      isAsking = true;
      load(path, { signal: stop.signal })
        .then(
          (answer) => stop.signal.aborted || setLast({ path, answer }),
          (error: unknown) => {
            const problem = problemOf(error);
            const keeps = (before: typeof last): boolean => before.path === path && problem.status !== 404;
            if (!stop.signal.aborted)
              setLast((before) => ({ path, answer: keeps(before) ? before.answer : undefined, problem }));
          },
        )
        .finally(() => (isAsking = false));
    };
    return () => {
      stop.abort();
      request.current = undefined;
    };
  }, [path, load, renewals]);

  const period = Math.floor(updates / seconds);
  useEffect(() => {
    const timer = setTimeout(() => request.current?.(), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [path, period, renewals]);
  return { ...(last.path === path && last), renew: () => setRenewals((count) => count + 1) };
}
