import { createHash } from 'node:crypto';

/** 128 bits of SHA-256. Checkpoints store it. */
export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest().toString('base64url', 0, 16);
}
