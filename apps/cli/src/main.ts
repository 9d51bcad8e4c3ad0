import { createProgram } from './program/create-program.js';
import { reportFailure } from './terminal/report.js';

// A reader such as `head` may close the pipe when it has enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) =>
  process.exit(error.code === 'EPIPE' ? 0 : reportFailure(error)),
);

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    const status = reportFailure(error);
    // Servers that have started would keep the process alive, so it exits as soon as its output is written.
    process.stdout.write('', () => process.exit(status));
  });
