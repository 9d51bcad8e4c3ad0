import { seededRandom } from '../../apps/cli/src/demo/photons.js';

/* The queries and items with which one owner could take a whole hub. The benchmark and the tests of fair shares both use them. */

export const WINDOWS = { count: 300, keys: 50_000, smallestSize: 20 };
export const CONES = { catalogRows: 100_000, items: 10_000, radiusDegrees: 30 };
export const LITERALS = { count: 8, text: 'x'.repeat(150_000), items: 1000 };
/** A history of several hundred detections makes an alert as large as one of Rubin's. */
export const ALERTS = { count: 20, readers: 4, historyMax: 1000 };

export interface Position {
  readonly n: number;
  readonly ra: number;
  readonly dec: number;
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, n) => n);
}

export function ndjsonOf(items: readonly object[]): string {
  return items.map((item) => `${JSON.stringify(item)}\n`).join('');
}

/** The cheap query of another owner. It passes only the items that `probeOf` makes, as they are. */
export function probeQuery(stream: string): string {
  return `stream("${stream}")[probe >= 0]`;
}

export function probeOf(probe: number): string {
  return ndjsonOf([{ probe }]);
}

/** Each query has another window size, so that none can share another's state. */
export function windowQuery(stream: string, index: number): string {
  const size = WINDOWS.smallestSize + index;
  return `for $w in stream("${stream}")[v >= 0] |count ${size} by id| return <window><sum>{sum($w/v)}</sum></window>`;
}

/** Each of these items opens a window, and none closes one. */
export function keyedItems(): string {
  return ndjsonOf(range(WINDOWS.keys).map((id) => ({ id, v: 1 })));
}

/** The positions are spread evenly over the sky. */
export function positions(count: number, seed: number): Position[] {
  const random = seededRandom(seed);
  return range(count).map((n) => ({ n, ra: 360 * random(), dec: (Math.asin(2 * random() - 1) * 180) / Math.PI }));
}

export function catalogRows(): Position[] {
  return positions(CONES.catalogRows, 4711);
}

export function csvOf(rows: readonly Position[]): string {
  return `ra,dec\n${rows.map(({ ra, dec }) => `${ra},${dec}\n`).join('')}`;
}

export function coneCountQuery(stream: string, catalog: string): string {
  const isNear = `sky:distance($s/ra, $s/dec, $c/ra, $c/dec) <= ${CONES.radiusDegrees}`;
  const near = `count(for $c in catalog("${catalog}") where ${isNear} return $c)`;
  return `for $s in stream("${stream}")[n >= 0] return <cone>{$s/n}<near>{${near}}</near></cone>`;
}

/** Each query has different results, so that none can share another's. */
export function literalQuery(stream: string, index: number): string {
  return `for $s in stream("${stream}")[n >= 0] return <large>{$s/n}<text>${LITERALS.text}${index}</text></large>`;
}

export function numberedItems(count: number, first = 0): string {
  return ndjsonOf(range(count).map((n) => ({ n: first + n })));
}

export function alertQuery(stream: string): string {
  return `stream("${stream}")[objectId]`;
}
