import { scanUntil, type ByteScan } from './scans.js';

const NUMBER_WORDS = ['null', 'NaN', 'Infinity', '-Infinity'].map((word) => Buffer.from(word));
const BOOLEANS = ['true', 'false'].map((word) => Buffer.from(word));

function scanWord(words: readonly Buffer[], bytes: Buffer, at: number, end: number): number {
  for (const word of words) {
    let length = 0;
    while (length < word.length && at + length < end && bytes[at + length] === word[length]) length++;
    if (length === word.length) return at + length;
  }
  return -1;
}

function scanDigits(bytes: Uint8Array, start: number, end: number): number {
  let at = start;
  while (at < end && bytes[at] >= 0x30 && bytes[at] <= 0x39) at++;
  return at === start ? -1 : at;
}

/** Scans a number by JSON's grammar. */
export const scanStrictNumber: ByteScan = (bytes, at, end) => {
  if (bytes[at] === 0x2d) at++;
  at = at < end && bytes[at] === 0x30 ? at + 1 : scanDigits(bytes, at, end);
  if (at >= 0 && at < end && bytes[at] === 0x2e) at = scanDigits(bytes, at + 1, end);
  if (at < 0 || at >= end || (bytes[at] | 0x20) !== 0x65) return at;
  return scanDigits(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1, end);
};

/** `null` counts as a missing number, so that items which differ only in their nulls have one shape. */
export const scanNumber: ByteScan = (bytes, at, end) => {
  const found = scanStrictNumber(bytes, at, end);
  return found >= 0 ? found : scanWord(NUMBER_WORDS, bytes, at, end);
};

export const scanBoolean: ByteScan = (bytes, at, end) => scanWord(BOOLEANS, bytes, at, end);

export const scanPlainString: ByteScan = scanUntil((byte) => byte < 0x20 || byte === 0x22 || byte === 0x5c);
