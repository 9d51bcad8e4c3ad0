import type { ListedLink, OverviewAnswer } from '../api/types.js';

const SAMPLES_MAX = 600;
/** Rates are taken over this many samples. Totals come with the peers' heartbeats, so a shorter span would jump. */
const RATE_SAMPLES = 5;

/** The hub's loads at one time. An idle link, peer or stream has no entry. */
export interface LoadSample {
  readonly ms: number;
  /** The bytes a second on each link, by `linkName`. */
  readonly bytes: ReadonlyMap<string, number>;
  /** The cores that each peer uses. */
  readonly cores: ReadonlyMap<string, number>;
  /** The items a second of each stream. */
  readonly items: ReadonlyMap<string, number>;
  readonly savings: OverviewAnswer['savings'];
  readonly totals: Readonly<Record<'cpuSeconds' | 'accepted', ReadonlyMap<string, number>>>;
}

export function linkName({ from, to }: Pick<ListedLink, 'from' | 'to'>): string {
  return `${from} → ${to}`;
}

export function sumOf(loads: ReadonlyMap<string, number>): number {
  return [...loads.values()].reduce((sum, load) => sum + load, 0);
}

function withoutIdle(entries: readonly (readonly [string, number])[]): Map<string, number> {
  return new Map(entries.filter(([, load]) => load > 0));
}

export function extendHistory(
  history: readonly LoadSample[],
  { time, peers, links, streams, savings }: OverviewAnswer,
): LoadSample[] {
  const ms = Date.parse(time);
  const totals = {
    cpuSeconds: new Map(peers.map(({ id, cpuMs }) => [id, cpuMs / 1000])),
    accepted: new Map(streams.map(({ name, accepted }) => [name, accepted])),
  };
  const before = history.at(-RATE_SAMPLES) ?? history.at(0) ?? { ms, totals };
  const seconds = Math.max(1, (ms - before.ms) / 1000);
  const ratesOf = (kind: keyof typeof totals): Map<string, number> =>
    withoutIdle([...totals[kind]].map(([key, now]) => [key, (now - (before.totals[kind].get(key) ?? now)) / seconds]));
  const bytes = withoutIdle(links.map((link) => [linkName(link), link.measured.bytes]));
  const sample = { ms, bytes, cores: ratesOf('cpuSeconds'), items: ratesOf('accepted'), savings, totals };
  return [...history.slice(1 - SAMPLES_MAX), sample];
}

/** Writes a row for each sample. Names stand only in the header, after a word, so no spreadsheet sees a formula. */
export function historyCsv(history: readonly LoadSample[], { peers, links }: OverviewAnswer): string {
  const keysOf = (kind: 'cores' | 'bytes', present: readonly string[]): string[] => [
    ...new Set([...present, ...history.flatMap((sample) => [...sample[kind].keys()])]),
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
