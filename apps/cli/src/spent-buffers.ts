import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

let collect: NodeJS.GCFunction | undefined;

/**
 * Reading makes many buffers and few objects, so V8 by itself collects ever more seldom, until 32 MB of them lie about.
 * This takes a fraction of a millisecond.
 */
export function freeSpentBuffers(): void {
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as NodeJS.GCFunction;
  }
  collect({ type: 'minor' });
}
