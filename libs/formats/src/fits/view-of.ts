let [lastBytes, lastView]: [Buffer | undefined, DataView] = [undefined, new DataView(new ArrayBuffer(0))];

/** A view reads a number several times as quickly as a buffer does, and the same bytes are mostly asked for again. */
export function viewOf(bytes: Buffer): DataView {
  if (bytes !== lastBytes) [lastBytes, lastView] = [bytes, new DataView(bytes.buffer, bytes.byteOffset, bytes.length)];
  return lastView;
}
