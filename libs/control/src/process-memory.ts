import { readFileSync } from 'node:fs';

/**
 * This process's resident memory, with its threads'. On Linux it leaves out mapped files, such as the embedded log,
 * since the system takes those pages back when it needs them.
 */
export function residentBytes(): number {
  if (process.platform !== 'linux') return process.memoryUsage.rss();
  const mappedKilobytes = /^RssFile:\s+(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? 0;
  return process.memoryUsage.rss() - 1024 * Number(mappedKilobytes);
}
