import { writeSync } from 'node:fs';

/* Preloaded into a measured process: writes its peak resident memory, in kB, to descriptor 3. */
process.on('exit', () => writeSync(3, String(process.resourceUsage().maxRSS)));
