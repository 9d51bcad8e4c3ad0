/** Returns where a value that starts at `at` and needs no decoding ends, or -1 if there is none. */
export type ByteScan = (bytes: Buffer, at: number, end: number) => number;

/** Makes a scan that ends at the first byte for which `stops` holds. */
export function scanUntil(stops: (byte: number) => boolean): ByteScan {
  const table = Uint8Array.from({ length: 256 }, (_, byte) => Number(stops(byte)));
  return (bytes, at, end) => {
    while (at < end && table[bytes[at]] === 0) at++;
    return at;
  };
}

export function skipSpace(bytes: Buffer, at: number, end: number): number {
  while (at < end && (bytes[at] === 0x20 || bytes[at] === 0x0a || bytes[at] === 0x0d || bytes[at] === 0x09)) at++;
  return at;
}
