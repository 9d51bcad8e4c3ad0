import { createHash } from 'node:crypto';

/** The first 128 bits of a text's SHA-256. Checkpoints store these digests, so the function must not change. */
export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest().toString('base64url', 0, 16);
}
