/** A location in a query's text. Both numbers start at 1. */
export interface QueryLocation {
  readonly line: number;
  readonly column: number;
}

/** A query that can't run as written. */
export class QueryError extends Error {
  constructor(
    message: string,
    readonly place: QueryLocation = { line: 1, column: 1 },
  ) {
    super(message);
  }
}
