import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { CommandError } from '../exit.js';

/** Locks a data folder, and returns a function that unlocks it. The system unlocks it too, however the process ends. */
export function lockFolder(folder: string): () => void {
  mkdirSync(folder, { recursive: true });
  const descriptor = openSync(join(folder, 'lock'), 'a+');
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new CommandError(`Another hub is using the data folder ${folder}. Stop it, or choose another with --data.`);
}
