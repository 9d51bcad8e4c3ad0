export function seededRandom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 1 || 1;
  return (below: number) => (state = (state * 48271) % 0x7fffffff) % below;
}

/** NDJSON readings `from` up to `to`, in time order. Whole numbers keep sums exact however they are split. */
export function readings(from: number, to: number) {
  const line = (n: number) =>
    `${JSON.stringify({ n, star: `s${(n * 7) % 11}`, time: Math.floor(n / 3), flux: (n * 7919) % 1000 })}\n`;
  return Array.from({ length: to - from }, (_, i) => line(from + i)).join('');
}

/** The first two can run on partitions by `star`. */
export function queriesOn(stream: string) {
  const source = `stream("${stream}")`;
  return [
    `for $r in ${source} where $r/flux > 400 return <r>{$r/star} {$r/n}</r>`,
    `for $w in ${source} |count 5 step 2 by star| return <w><star>{window:key($w)}</star><sum>{sum($w/flux)}</sum><last>{max($w/n)}</last></w>`,
    `for $w in ${source}[flux > 100] |time diff 12 step 5| return <w><from>{window:start($w)}</from><n>{count($w/flux)}</n><avg>{avg($w/flux)}</avg></w>`,
    `for $w in ${source} |count 40 step 15| return <w><sum>{sum($w/n)}</sum></w>`,
  ];
}

/** The lines of each star, which keep their order however the partitions interleave. */
export function byStar(ndjson: string) {
  const star = (line: string) => JSON.parse(line).star as string;
  return ndjson
    .split('\n')
    .filter(Boolean)
    .sort((a, b) => star(a).localeCompare(star(b)));
}

export function range(from: number, to: number) {
  return Array.from({ length: to - from }, (_, i) => from + i);
}

export function rowsOf(ndjson: string) {
  return ndjson
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export function ndjsonOf(rows: readonly object[]) {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}
