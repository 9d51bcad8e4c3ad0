/** A member may take this long for one record in a shared pipeline. */
export const RECORD_MS_MAX = 150;
/** A member with more state gets a pipeline of its own, since loading that state would hold up the others. */
export const SHARED_MEMORY_BYTES_MAX = 32 * 2 ** 20;

/** Why a member is slowed, in the words that its owner sees. */
export const REASONS = {
  time: `it has taken more than ${RECORD_MS_MAX} ms, or written very much, for one batch of items`,
  owner: "its owner's subscriptions have together taken more than their share of the time",
  memory: `it holds more than ${SHARED_MEMORY_BYTES_MAX / 2 ** 20} MB of state`,
  crash: 'the thread that ran it has run out of memory, or has hung',
};
