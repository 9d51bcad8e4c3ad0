import type { Shape } from '#batch';
import { MEGABYTE } from '../limits.js';
import type { ByteScan } from '../text/scans.js';
import type { InputPage } from './page.js';

const TEMPLATES_MAX = 16;
/** Larger items get no template, which bounds the memory that templates hold. */
const TEMPLATE_BYTES_MAX = MEGABYTE;
const WORD_BYTES = 8;

/** The range in which an example item has the value of a cell, and how to scan such a value. */
export interface Gap {
  readonly start: number;
  readonly end: number;
  readonly scan: ByteScan;
}

type Match = (bytes: Buffer, view: DataView, at: number, end: number, ranges: Int32Array, range: number) => number;

/** A template of at most `wordsMax` words is compiled to a function once it has been tried `afterTries` times. */
const GENERATED = { afterTries: 2000, wordsMax: 400 };

/** Compiles `Template.match` with its loops unrolled. Only numbers from the input go into the code, never text. */
function generateMatch(lengths: Int32Array, expected: Float64Array, scans: readonly ByteScan[]): Match {
  const lines: string[] = [];
  let next = 0;
  lengths.forEach((length, i) => {
    const tests = [`at + ${length} > end`];
    for (let offset = 0; offset < length; offset += length < WORD_BYTES ? 1 : WORD_BYTES) {
      const word = `view.getFloat64(at + ${Math.min(offset, length - WORD_BYTES)}, true)`;
      tests.push(`${length < WORD_BYTES ? `bytes[at + ${offset}]` : word} !== ${expected[next++]}`);
    }
    lines.push(`if (${tests.join(' || ')}) return -1; at += ${length};`);
    if (i === scans.length) return;
    lines.push(`ranges[range + ${2 * i}] = at; at = scan${i}(bytes, at, end);`);
    lines.push(`if (at < 0) return -1; ranges[range + ${2 * i + 1}] = at;`);
  });
  const body = `const [${scans.map((_, i) => `scan${i}`).join()}] = scans;
    return (bytes, view, at, end, ranges, range) => { ${lines.join('\n')} return at; };`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  return (new Function('scans', body) as (own: readonly ByteScan[]) => Match)(scans);
}

/** An item's markup without its values. Markup is compared eight bytes at a time, as doubles. */
class Template {
  readonly #scans: readonly ByteScan[];
  readonly #lengths: Int32Array;
  /** The words of each run of markup, with the last one overlapping. A run shorter than a word has its bytes. */
  readonly #expected: Float64Array;
  #tries = 0;
  #generated: Match | undefined;

  constructor(
    { bytes, view }: InputPage,
    start: number,
    end: number,
    gaps: readonly Gap[],
    readonly shape: Shape,
  ) {
    const markupRuns = [...gaps, { start: end }].map((gap, i) => [i === 0 ? start : gaps[i - 1].end, gap.start]);
    const expected: number[] = [];
    for (const [from, to] of markupRuns) {
      if (to - from < WORD_BYTES) expected.push(...bytes.subarray(from, to));
      else
        for (let at = from; at < to; at += WORD_BYTES)
          expected.push(view.getFloat64(Math.min(at, to - WORD_BYTES), true));
    }
    this.#scans = gaps.map((gap) => gap.scan);
    this.#lengths = Int32Array.from(markupRuns, ([from, to]) => to - from);
    this.#expected = Float64Array.from(expected);
  }

  /** Returns the item's end and writes its cells just past the builder's ranges, or returns -1 if it differs. */
  match(page: InputPage, at: number): number {
    const { bytes, view, end } = page;
    const scans = this.#scans;
    const lengths = this.#lengths;
    const expected = this.#expected;
    const { ranges } = page.builder;
    ranges.reserve(2 * scans.length);
    const { values } = ranges;
    if (this.#generated) return this.#generated(bytes, view, at, end, values, ranges.length);
    if (++this.#tries === GENERATED.afterTries && expected.length <= GENERATED.wordsMax)
      this.#generated = generateMatch(lengths, expected, scans);
    for (let i = 0, next = 0, range = ranges.length; ; i++) {
      const to = at + lengths[i];
      if (to > end) return -1;
      if (lengths[i] < WORD_BYTES) {
        for (; at < to; at++) if (bytes[at] !== expected[next++]) return -1;
      } else {
        const last = to - WORD_BYTES;
        for (; at < last; at += WORD_BYTES) if (view.getFloat64(at, true) !== expected[next++]) return -1;
        if (view.getFloat64(last, true) !== expected[next++]) return -1;
      }
      if (i === scans.length) return to;
      at = scans[i](bytes, to, end);
      if (at < 0) return -1;
      values[range++] = to;
      values[range++] = at;
    }
  }
}

/** The fast path in front of a parser: slices items whose markup is that of an item the parser has accepted. */
export class Templates {
  /** The templates, with the most recently used first. */
  readonly #templates: Template[] = [];
  readonly #seen = new WeakSet<Shape>();

  /** Adds the item at `start` to the page and returns its end, or returns -1 and leaves it to the parser. */
  slice(page: InputPage, start: number): number {
    const templates = this.#templates;
    for (let i = 0; i < templates.length; i++) {
      const template = templates[i];
      const end = template.match(page, start);
      if (end < 0) continue;
      if (i > 0) templates.copyWithin(1, 0, i)[0] = template;
      page.builder.ranges.length += 2 * template.shape.endCell;
      page.endItem(start, end, template.shape);
      return end;
    }
    return -1;
  }

  /** Makes a template of an item if its shape has come before, so that inputs which never repeat pay nothing. */
  learn(page: InputPage, start: number, end: number, shape: Shape, findGaps: () => readonly Gap[] | undefined): void {
    if (!this.#seen.has(shape)) return void this.#seen.add(shape);
    // An item that the last page's end cut in two reaches the parser although its markup is known.
    if (this.#templates.some((template) => template.match(page, start) === end)) return;
    const gaps = end - start > TEMPLATE_BYTES_MAX ? undefined : findGaps();
    if (gaps?.length !== shape.endCell) return;
    const template = new Template(page, start, end, gaps, shape);
    if (template.match(page, start) === end && this.#templates.unshift(template) > TEMPLATES_MAX) this.#templates.pop();
  }
}
