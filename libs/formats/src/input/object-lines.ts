import { skipSpace } from '../text/scans.js';

const [LINE_BREAK, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('\n{}');

/** A range of bytes. A Buffer for each of many small messages would cost as much as parsing them. */
export interface ByteSpan {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/**
 * Whether a text starts and ends with a brace. As lines of one input, such texts read as they would alone or not at
 * all, because no JSON value has "}", a line break and "{" within it.
 */
export function looksLikeObject({ bytes, start, end }: ByteSpan): boolean {
  start = skipSpace(bytes, start, end);
  while (end > start && skipSpace(bytes, end - 1, end) === end) end--;
  return end > start && bytes[start] === OPEN_OBJECT && bytes[end - 1] === CLOSE_OBJECT;
}

/** Joins texts as lines. Neighbours in one buffer are copied at once and then closed up, which needs no views. */
export function asLines(spans: readonly ByteSpan[]): Buffer {
  const lines = Buffer.allocUnsafe(spans.reduce((sum, { start, end }) => sum + end - start + 1, 0));
  let length = 0;
  for (let next = 0; next < spans.length;) {
    const { bytes, start: from } = spans[next];
    let last = next;
    // A span joins the copy if the gap before it has room for a line break, and the copy still fits.
    const follows = (span: ByteSpan | undefined): boolean =>
      span?.bytes === bytes && span.start > spans[last].end && length + span.end - from < lines.length;
    while (follows(spans.at(last + 1))) last++;
    const shift = length - from;
    bytes.copy(lines, length, from, spans[last].end);
    for (; next <= last; next++) {
      const { start, end } = spans[next];
      lines.copyWithin(length, start + shift, end + shift);
      length += end - start;
      lines[length++] = LINE_BREAK;
    }
  }
  return lines.subarray(0, length);
}
