import { readFileSync, writeSync } from 'node:fs';

/*
 * Preloaded into a measured process: writes its peak resident memory, in kB, to descriptor 3. The peak that
 * `resourceUsage` gives may be that of the process it was forked from.
 */
process.on('exit', () => writeSync(3, /VmHWM:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? 'NaN'));
