import { useEffect, useState } from 'react';
import { api, ask, problemOf } from '../api/client.js';
import type { ExplanationAnswer, ProblemDetails } from '../api/types.js';
import { useHub } from '../hub/hub.js';

const TYPING_PAUSE_MS = 400;

export interface EditorRequest {
  readonly query: string;
  readonly from: string;
  readonly peer?: string;
  readonly strategy?: string;
}

export interface QueryCheck {
  /** The explanation of the last text that was valid. */
  readonly explanation?: ExplanationAnswer;
  readonly problem?: ProblemDetails;
  readonly isCurrent: boolean;
}

/** Asks the hub to explain the request when the typing pauses, and again when the hub has changed or come back. */
export function useCheck(request: EditorRequest): QueryCheck {
  const { overview, updates } = useHub();
  const [last, setLast] = useState<Omit<QueryCheck, 'isCurrent'> & { readonly body?: string }>({});
  const body = request.query.trim() === '' ? undefined : JSON.stringify(request);
  const wasUnanswered = last.problem !== undefined && (last.problem.status === 0 || last.problem.status >= 500);
  const hubState = `${overview.counts.installed} ${overview.streams.length} ${wasUnanswered && updates}`;
  useEffect(() => {
    if (body === undefined) return undefined;
    const stop = new AbortController();
    const timer = setTimeout(() => {
      ask<ExplanationAnswer>(api`explain`, { method: 'POST', body, signal: stop.signal }).then(
        (explanation) => setLast({ body, explanation }),
        (error: unknown) =>
          stop.signal.aborted || setLast((before) => ({ ...before, body, problem: problemOf(error) })),
      );
    }, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [body, hubState]);
  if (body === undefined) return { isCurrent: false };
  const { explanation, problem } = last;
  return last.body === body ? { explanation, problem, isCurrent: !problem } : { explanation, isCurrent: false };
}
