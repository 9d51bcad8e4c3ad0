import type { StatementOutcome } from './statements.js';

/** Why the hub doesn't do what was asked, as the body of a REST error says it. */
export interface ProblemDetails {
  readonly status: number;
  readonly detail: string;
  readonly line?: number;
  readonly column?: number;
  /** The member of the request that `line` and `column` are in, if that is not the query. */
  readonly member?: string;
  /** For results that have expired, the least `after` that works. */
  readonly oldest?: number;
  /** For a script, what the statements before the refused one have done. */
  readonly done?: readonly StatementOutcome[];
}

/** An error that becomes the answer to a user's request, with an HTTP status. */
export class Refusal extends Error {
  readonly problem: ProblemDetails;

  constructor(status: number, detail: string, more: Omit<ProblemDetails, 'status' | 'detail'> = {}) {
    super(detail);
    this.problem = { ...more, status, detail };
  }
}
