import { useState } from 'react';
import { problemOf } from './client.js';
import type { ProblemDetails } from './types.js';

interface ActionState<Answer> {
  readonly isBusy: boolean;
  readonly answer?: Answer;
  readonly problem?: ProblemDetails;
}

interface Action<Answer> extends ActionState<Answer> {
  /** Does nothing while earlier work runs, so that a button can keep the focus without acting twice. */
  readonly run: (work: () => Promise<Answer>) => void;
}

/** Tracks a request that the user starts: whether it runs, and its answer or problem. */
export function useAction<Answer = unknown>(): Action<Answer> {
  const [outcome, setOutcome] = useState<ActionState<Answer>>({ isBusy: false });
  const run = (work: () => Promise<Answer>): void => {
    if (outcome.isBusy) return;
    setOutcome({ isBusy: true });
    work().then(
      (answer) => setOutcome({ isBusy: false, answer }),
      (error: unknown) => setOutcome({ isBusy: false, problem: problemOf(error) }),
    );
  };
  return { ...outcome, run };
}
