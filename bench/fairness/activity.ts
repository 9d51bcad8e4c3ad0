import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

const SAMPLES = 20;
const SAMPLE_GAP_MS = 10;

function stateOf(pid: number, thread: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8').split(') ').at(-1)?.[0];
  } catch {
    // The thread has ended since it was listed.
    return undefined;
  }
}

function hasRunnableThread(pid: number): boolean {
  return readdirSync(`/proc/${pid}/task`).some((thread) => stateOf(pid, thread) === 'R');
}

/**
 * Whether these processes have work for most of a fifth of a second. It goes by Linux's states of threads and not by
 * their processor time, since a thread with a low priority gets none on a busy machine.
 */
export async function areComputing(pids: readonly number[]): Promise<boolean> {
  let busy = 0;
  for (let sample = 0; sample < SAMPLES; sample++) {
    if (pids.some(hasRunnableThread)) busy++;
    await setTimeout(SAMPLE_GAP_MS);
  }
  return busy > SAMPLES / 2;
}
