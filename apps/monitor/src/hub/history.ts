import type { Link, Overview } from '../api/types.js';

const MOMENTS_MAX = 600;
/** Totals come with heartbeats, so a rate over fewer moments would jump. */
const RATE_MOMENTS = 5;

/** The loads at one time. What is idle has no entry. */
export interface Moment {
  readonly ms: number;
  /** By `linkName`, in a second. */
  readonly bytes: ReadonlyMap<string, number>;
  /** By peer. */
  readonly cores: ReadonlyMap<string, number>;
  /** By stream, in a second. */
  readonly items: ReadonlyMap<string, number>;
  readonly savings: Overview['savings'];
  readonly totals: Readonly<Record<'cpuSeconds' | 'accepted', ReadonlyMap<string, number>>>;
}

export function linkName({ from, to }: Pick<Link, 'from' | 'to'>): string {
  return `${from} → ${to}`;
}

export function sumOf(loads: ReadonlyMap<string, number>): number {
  return [...loads.values()].reduce((sum, load) => sum + load, 0);
}

function withoutIdle(entries: readonly (readonly [string, number])[]): Map<string, number> {
  return new Map(entries.filter(([, load]) => load > 0));
}

export function extendHistory(
  history: readonly Moment[],
  { time, peers, links, streams, savings }: Overview,
): Moment[] {
  const ms = Date.parse(time);
  const totals = {
    cpuSeconds: new Map(peers.map(({ id, cpuMs }) => [id, cpuMs / 1000])),
    accepted: new Map(streams.map(({ name, accepted }) => [name, accepted])),
  };
  const before = history.at(-RATE_MOMENTS) ?? history.at(0) ?? { ms, totals };
  const seconds = Math.max(1, (ms - before.ms) / 1000);
  const ratesOf = (kind: keyof typeof totals): Map<string, number> =>
    withoutIdle([...totals[kind]].map(([key, now]) => [key, (now - (before.totals[kind].get(key) ?? now)) / seconds]));
  const bytes = withoutIdle(links.map((link) => [linkName(link), link.measured.bytes]));
  const moment = { ms, bytes, cores: ratesOf('cpuSeconds'), items: ratesOf('accepted'), savings, totals };
  return [...history.slice(1 - MOMENTS_MAX), moment];
}

/** A row for each moment. Names stand only in the header, after a word, so a spreadsheet takes none for a formula. */
export function historyCsv(history: readonly Moment[], { peers, links }: Overview): string {
  const keysOf = (kind: 'cores' | 'bytes', present: readonly string[]): string[] => [
    ...new Set([...present, ...history.flatMap((moment) => [...moment[kind].keys()])]),
  ];
  const peerIds = keysOf(
    'cores',
    peers.map(({ id }) => id),
  );
  const linkNames = keysOf('bytes', links.map(linkName));
  const header = [
    'time',
    ...peerIds.map((id) => `peer ${id} (cores)`),
    ...linkNames.map((name) => `link ${name.replace('→', 'to')} (bytes/s)`),
  ];
  const rows = history.map(({ ms, cores, bytes }) => [
    new Date(ms).toISOString(),
    ...peerIds.map((id) => Number((cores.get(id) ?? 0).toFixed(5))),
    ...linkNames.map((name) => Math.round(bytes.get(name) ?? 0)),
  ]);
  return [header, ...rows].map((cells) => `${cells.join(',')}\n`).join('');
}
