import { collectGarbage } from '#threads';

/**
 * Reading makes many buffers and few objects, so V8 by itself collects ever more seldom, until 32 MB of them lie about.
 */
export function freeSpentBuffers(): void {
  collectGarbage('minor');
}
