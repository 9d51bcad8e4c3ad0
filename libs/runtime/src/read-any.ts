import { setMaxListeners } from 'node:events';

/** Starts all reads, and has the others stop waiting once one has returned. Without `waitUntil`, none waits. */
export async function readAny<Result>(
  reads: readonly ((waitUntil: AbortSignal) => Promise<Result>)[],
  waitUntil: AbortSignal | undefined,
): Promise<Result[]> {
  const enough = new AbortController();
  const stop = (): void => enough.abort();
  setMaxListeners(0, enough.signal);
  waitUntil?.addEventListener('abort', stop);
  if (!waitUntil || waitUntil.aborted) stop();
  try {
    return await Promise.all(reads.map((read) => read(enough.signal).finally(stop)));
  } finally {
    waitUntil?.removeEventListener('abort', stop);
  }
}
