import { BackOff, LogUnavailable } from '#common';

/** Kafka writes a transaction's markers a few milliseconds after it has answered the commit. */
export const MARKER_BACK_OFF = { firstMs: 1, mostMs: 50 };
const WAIT_MS_MAX = 10_000;

/** Repeats `read` while it gives false, which means that a transaction on the topic is still open. */
export async function awaitTransactionEnd<Result>(topic: string, read: () => Promise<Result | false>): Promise<Result> {
  const deadline = performance.now() + WAIT_MS_MAX;
  for (const backOff = new BackOff(MARKER_BACK_OFF); ; await backOff.wait()) {
    const result = await read();
    if (result !== false) return result;
    if (performance.now() > deadline) throw new LogUnavailable(`a transaction on ${topic} does not end`);
  }
}
