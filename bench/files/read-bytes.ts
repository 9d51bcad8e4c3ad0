import { openSync, readSync } from 'node:fs';

/* The ceiling: reads its files, and does nothing with them. */

const chunk = Buffer.allocUnsafe(512 * 1024);
for (const path of process.argv.slice(2)) for (const file = openSync(path, 'r'); readSync(file, chunk) > 0;);
