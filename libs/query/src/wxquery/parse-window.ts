import { ITEM, usesIn, type Expr } from '#plan';
import { faultOfOverlap } from '../limits.js';
import type { ParseContext } from './parse-context.js';
import { findStream, windowCall } from './stream-calls.js';

const BAR = /\|(?!\|)/y;
const COUNT = /count\s+(?=[-+.\d$])/y;
const BARE_TIME = /(?:\?(?:"[^"]*"|'[^']*')|[@\p{L}_][\p{L}\p{N}_.:@/-]*)\s+diff\s/uy;

function parseExtent(context: ParseContext, what: string, whole: boolean): number {
  const { scanner } = context;
  const at = scanner.place();
  const written = scanner.sees('$') ? context.lookUp(context.variableName(), at) : undefined;
  const literal = written?.kind === 'literal' ? written.value : undefined;
  const value = written
    ? literal
    : Number(scanner.take(/[-+]?[\d.]+(?:[eE][-+]?\d+)?/y) ?? scanner.expected(`the window's ${what}`));
  if (typeof value !== 'number' || !(value > 0) || !(whole ? Number.isSafeInteger(value) : Number.isFinite(value))) {
    return scanner.fail(`The window's ${what} must be a ${whole ? 'whole ' : ''}number above 0.`, at);
  }
  return value;
}

/** Parses `|count N step M by KEY, ...|` or `|TIME diff D step S by KEY, ...|`, with or without bars, if it follows. */
export function parseWindow(context: ParseContext, input: Expr): Expr {
  const { scanner } = context;
  if (!scanner.sees(BAR) && !scanner.sees(COUNT) && !scanner.sees(BARE_TIME)) return input;
  const at = scanner.place();
  if (!findStream(input)) {
    // After a window's key, the bar closes that window. Without a bar, as in `[a and diff > 1]`, these are names.
    if (context.focus === ITEM || !scanner.sees(BAR)) return input;
    scanner.fail('A window follows a path that starts at stream(...). To combine two paths, write (a, b).');
  }
  const barred = scanner.take(BAR) !== undefined;
  const onItem = (): Expr => context.nested(() => context.single(), ITEM);

  if (scanner.sees(/count\s*\|/y)) scanner.fail('A count window needs a size, as in |count 20|.');
  const time = scanner.take(COUNT) ? undefined : onItem();
  if (time && !scanner.takeKeyword('diff')) scanner.expected('"diff", as in |det-time diff 60| or |count 20|');
  if (time && usesIn(time).length > 0)
    scanner.fail("A window's time can't come from a plugin's function. Let an operator add it to the items.", at);
  const size = parseExtent(context, 'size', !time);
  const step = scanner.takeKeyword('step') ? parseExtent(context, 'step', !time) : size;
  const fault = faultOfOverlap(size, step);
  if (fault) scanner.fail(fault, at);
  const keys = scanner.takeKeyword('by') ? scanner.list(onItem) : [];
  if (barred && !scanner.take('|')) scanner.expected('"step", "by" or the closing "|"');
  return windowCall(input, { size, step, time, keys }, at);
}
