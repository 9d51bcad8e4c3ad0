import { isUtf8 } from 'node:buffer';

export const BYTE_ORDER_MARK = Buffer.from('\ufeff');

export function startsWithMark(bytes: Buffer): boolean {
  return BYTE_ORDER_MARK.equals(bytes.subarray(0, BYTE_ORDER_MARK.length));
}

/** The length without a last character that lacks some of its bytes. */
function wholeCharacters(bytes: Buffer): number {
  let lead = bytes.length - 1;
  while (lead > 0 && bytes.length - lead < 3 && (bytes[lead] & 0xc0) === 0x80) lead--;
  const needed = bytes[lead] >= 0xf0 ? 4 : bytes[lead] >= 0xe0 ? 3 : bytes[lead] >= 0xc0 ? 2 : 1;
  return bytes.length - lead < needed ? lead : bytes.length;
}

/** The length without a last character or CR LF that the next chunk may complete. */
export function settledLength(bytes: Buffer): number {
  return bytes.at(-1) === 0x0d ? bytes.length - 1 : wholeCharacters(bytes);
}

/** How many of the first bytes are UTF-8 text. No text has a NUL, which UTF-16 would pass off as UTF-8. */
export function textLength(bytes: Buffer): number {
  const nul = bytes.indexOf(0);
  const text = nul < 0 ? bytes : bytes.subarray(0, nul);
  if (isUtf8(text)) return text.length;
  const repaired = Buffer.from(text.toString());
  const changed = text.findIndex((byte, index) => byte !== repaired[index]);
  return wholeCharacters(changed < 0 ? text : text.subarray(0, changed));
}
