import type { InputPage } from '../../reading/page.js';
import { lineEnd } from '../csv/csv-sample.js';

const [RETURN, LINE_FEED] = Buffer.from('\r\n');

export interface Line {
  readonly start: number;
  readonly end: number;
  /** The line without its trailing blanks. */
  readonly text: string;
}

/** Yields the page's whole lines that aren't blank. */
export function* linesOf(page: InputPage, from: number): Generator<Line, void> {
  const { bytes } = page;
  for (let start = from; start < page.end;) {
    const end = lineEnd(page, start);
    if (end === page.end && !page.isLast) return;
    const text = bytes.toString('utf8', start, end).trimEnd();
    if (text !== '') yield { start, end, text };
    start = end + (bytes[end] === RETURN && bytes[end + 1] === LINE_FEED ? 2 : 1);
  }
}
