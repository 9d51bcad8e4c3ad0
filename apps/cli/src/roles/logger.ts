import { destination, levels, pino, stdTimeFunctions, type Level, type Logger } from 'pino';
import { usageError } from '../exit.js';

const BACKLOG_BYTES_MAX = 2 ** 20;

/** Creates a logger that writes JSON lines to standard error. */
export function createLogger(role: string, defaultLevel: Level): Logger {
  const level = process.env.STARGLOBE_LOG_LEVEL || defaultLevel;
  if (!Object.hasOwn(levels.values, level))
    throw usageError(`STARGLOBE_LOG_LEVEL must be one of: ${Object.keys(levels.values).join(', ')}.`);
  return pino(
    {
      level,
      base: { role },
      // A failed statement's error holds the row, which may hold a source's password.
      redact: ['err.parameters', 'err.detail', 'err.where', 'err.driverError'],
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    // Failed writes are ignored, since standard error may be a file on a full disk.
    destination({ dest: 2, sync: true, maxLength: BACKLOG_BYTES_MAX }).on('error', () => {}),
  );
}
