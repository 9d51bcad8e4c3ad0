export const QUERY_LIMITS = {
  characters: 200_000,
  nesting: 200,
  /** Parts are counted with each use of a `let` variable replaced by its value. */
  parts: 200_000,
  windowOverlap: 1_000_000,
  pluginCalls: 1000,
  pluginNesting: 30,
  joinedStreams: 8,
  tables: 32,
  statements: 1000,
};

export const TOO_LONG = `A query can have at most ${QUERY_LIMITS.characters} characters.`;
export const TOO_DEEP = `The query nests more than ${QUERY_LIMITS.nesting} levels deep.`;
export const TOO_MANY_PARTS = `With its variables written out, the query has more than ${QUERY_LIMITS.parts} parts.`;

/** Says why a window can't have this size and step. Gives undefined if it can. */
export function faultOfOverlap(size: number, step: number): string | undefined {
  const { windowOverlap } = QUERY_LIMITS;
  return size / step > windowOverlap ? `A window's size can be at most ${windowOverlap} times its step.` : undefined;
}
