/** A query's state as entries of plain data. In a set of changes, `undefined` removes the entry. */
export type StateEntries = Map<string, unknown>;
