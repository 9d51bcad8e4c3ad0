const POLYNOMIAL = 0x82f63b78;
const SLICES = 8;

/** For each of eight bytes in a row, what its 256 values add to the sum. */
const TABLE = new Int32Array(SLICES * 256);
for (let byte = 0; byte < 256; byte++) {
  let sum = byte;
  for (let slice = 0; slice < SLICES; slice++) {
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? POLYNOMIAL : 0);
    TABLE[256 * slice + byte] = sum;
  }
}

/** The checksum of a batch. kafkajs takes a byte at a time, which is several times slower. */
export function crc32c(bytes: Buffer): number {
  const { length } = bytes;
  const view = new DataView(bytes.buffer, bytes.byteOffset, length);
  let sum = -1;
  let at = 0;
  for (; at + SLICES <= length; at += SLICES) {
    const low = sum ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    sum =
      TABLE[0x700 + (low & 0xff)] ^
      TABLE[0x600 + ((low >>> 8) & 0xff)] ^
      TABLE[0x500 + ((low >>> 16) & 0xff)] ^
      TABLE[0x400 + (low >>> 24)] ^
      (TABLE[0x300 + (high & 0xff)] ^
        TABLE[0x200 + ((high >>> 8) & 0xff)] ^
        TABLE[0x100 + ((high >>> 16) & 0xff)] ^
        TABLE[high >>> 24]);
  }
  for (; at < length; at++) sum = TABLE[(sum ^ bytes[at]) & 0xff] ^ (sum >>> 8);
  return ~sum >>> 0;
}
