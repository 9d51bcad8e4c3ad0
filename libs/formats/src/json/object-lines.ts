import { skipSpace } from '../template.js';

const [LINE_BREAK, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('\n{}');
const WORD_BYTES = 4;

/** A stretch of bytes. A Buffer for each of many small messages would cost as much as parsing them. */
export interface Span {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/**
 * Whether it starts and ends with a brace. As lines of one input, such texts read as they would alone or not at all:
 * no JSON has "}", a line break and "{" within it.
 */
export function looksLikeObject({ bytes, start, end }: Span): boolean {
  start = skipSpace(bytes, start, end);
  while (end > start && skipSpace(bytes, end - 1, end) === end) end--;
  return end > start && bytes[start] === OPEN_OBJECT && bytes[end - 1] === CLOSE_OBJECT;
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function asLines(spans: readonly Span[]): Buffer {
  const lines = Buffer.allocUnsafe(spans.reduce((sum, { start, end }) => sum + end - start + 1, 0));
  const target = viewOf(lines);
  let [viewed, source, to] = [lines as Buffer, target, 0];
  for (const { bytes, start, end } of spans) {
    if (bytes !== viewed) [viewed, source] = [bytes, viewOf(bytes)];
    let from = start;
    for (; from + WORD_BYTES <= end; from += WORD_BYTES, to += WORD_BYTES)
      target.setInt32(to, source.getInt32(from, true), true);
    while (from < end) lines[to++] = bytes[from++];
    lines[to++] = LINE_BREAK;
  }
  return lines;
}
