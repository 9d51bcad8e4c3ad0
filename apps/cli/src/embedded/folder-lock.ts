import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { CommandError } from '../exit.js';

/** The system drops the lock with the process, however that ends. Returns a function that releases it. */
export function lockFolder(folder: string): () => void {
  mkdirSync(folder, { recursive: true });
  const descriptor = openSync(join(folder, 'lock'), 'a+');
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new CommandError(`Another hub is using the data folder ${folder}. Stop it, or choose another with --data.`);
}
