import { isUtf8 } from 'node:buffer';

// Parsers work on an input's own bytes, so these functions return offsets where TextDecoder would return a string.

export const BYTE_ORDER_MARK = Buffer.from('\ufeff');
export const CHARACTER_BYTES_MAX = 4;

/** Returns the offset after the byte order mark at `at`, or `at` itself if there is none. */
export function skipByteOrderMark(bytes: Buffer, at = 0): number {
  const end = at + BYTE_ORDER_MARK.length;
  return BYTE_ORDER_MARK.equals(bytes.subarray(at, end)) ? end : at;
}

/** Returns how many of the first bytes are whole UTF-8 characters. A NUL ends them, or UTF-16 would pass as UTF-8. */
export function textLength(bytes: Buffer): number {
  const nul = bytes.indexOf(0);
  const end = nul < 0 ? bytes.length : nul;
  for (let cut = 0; cut < CHARACTER_BYTES_MAX; cut++) if (isUtf8(bytes.subarray(0, end - cut))) return end - cut;
  // Decoding replaces invalid bytes, so the first byte that it changes is within the first invalid character.
  const repaired = Buffer.from(bytes.toString('utf8', 0, end));
  const changed = bytes.findIndex((byte, index) => byte !== repaired[index]);
  return textLength(bytes.subarray(0, changed));
}

export function decodeUtf8(bytes: Buffer, start: number, end: number): string {
  return bytes.toString('utf8', start, end);
}

/** Whether a string is UTF-8 up to its first NUL. */
export function isUtf8String(bytes: Buffer, start: number, end: number): boolean {
  let at = start;
  let seen = 0;
  while (at < end && bytes[at] !== 0) seen |= bytes[at++];
  return seen < 0x80 || isUtf8(bytes.subarray(start, at));
}
