import { NO_TRAFFIC, type Strategy } from '#plan';
import { linkKey } from '#planner';
import type { NetworkAnswer } from '../../../gateway/src/schemas/network-schemas.js';
import { formatBytes, formatCount, tabulate } from '../terminal/table.js';
import type { ScenarioOutcome, QueryOutcome } from './play.js';

interface Usage {
  readonly links: readonly {
    readonly from: string;
    readonly to: string;
    readonly items: number;
    readonly bytes: number;
  }[];
  readonly peers: readonly { readonly id: string; readonly cpuMs: number }[];
}

export interface ScenarioReport extends Usage {
  readonly queries: readonly QueryOutcome[];
}

function usageBetween(before: NetworkAnswer, after: NetworkAnswer): Usage {
  const earlier = new Map(before.links.map(({ from, to, carried }) => [linkKey(from, to), carried]));
  const links = after.links.map(({ from, to, carried }) => {
    const { items, bytes } = earlier.get(linkKey(from, to)) ?? NO_TRAFFIC;
    return { from, to, items: carried.items - items, bytes: carried.bytes - bytes };
  });
  const peers = after.peers.map(({ id, cpuMs }) => ({
    id,
    cpuMs: Number((cpuMs - (before.peers.find((peer) => peer.id === id)?.cpuMs ?? 0)).toFixed(1)),
  }));
  return { links, peers };
}

export function reportOf({ queries, snapshots }: ScenarioOutcome): ScenarioReport {
  return { queries, ...usageBetween(snapshots[0].network, snapshots[snapshots.length - 1].network) };
}

export function renderReport({ queries, links }: ScenarioReport): string {
  const outcomes = queries.map(({ id, status, reused, results, reason = '' }) => [
    id,
    reused ? 'reusing' : status,
    String(results ?? '-'),
    reason,
  ]);
  const used = links
    .filter(({ bytes }) => bytes > 0)
    .map(({ from, to, items, bytes }) => [`${from} -> ${to}`, formatCount(items), formatBytes(bytes)]);
  const hasReasons = queries.some(({ reason }) => reason !== undefined);
  return [
    tabulate([['QUERY', 'STATUS', 'RESULTS', hasReasons ? 'REASON' : ''], ...outcomes]),
    links.length === 0
      ? 'The scenario has no edges, so each query ran where its stream enters.\n'
      : tabulate([['LINK', 'ITEMS', 'BYTES'], ...used]),
  ].join('\n');
}

export function renderComparison(reports: ReadonlyMap<Strategy, ScenarioReport>): string {
  const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
  const count =
    (holds: (query: QueryOutcome) => boolean) =>
    ({ queries }: ScenarioReport) =>
      String(queries.filter(holds).length);
  const median = (numbers: number[]): number => numbers.sort((a, b) => a - b)[numbers.length >> 1] ?? 0;
  const rows: Record<string, (report: ScenarioReport) => string> = {
    'items on all links': ({ links }) => formatCount(sum(links.map(({ items }) => items))),
    'bytes on all links': ({ links }) => formatBytes(sum(links.map(({ bytes }) => bytes))),
    'bytes on the busiest link': ({ links }) => formatBytes(Math.max(0, ...links.map(({ bytes }) => bytes))),
    'work of all peers': ({ peers }) => `${formatCount(sum(peers.map(({ cpuMs }) => cpuMs)))} ms`,
    'work of the busiest peer': ({ peers }) => `${formatCount(Math.max(...peers.map(({ cpuMs }) => cpuMs)))} ms`,
    'median registration': ({ queries }) =>
      `${formatCount(median(queries.map(({ registrationMs }) => registrationMs)))} ms`,
    installed: count(({ status }) => status === 'installed'),
    reused: count(({ reused }) => reused),
    rejected: count(({ status }) => status === 'rejected'),
  };
  return tabulate([
    ['', ...reports.keys()],
    ...Object.entries(rows).map(([label, cell]) => [label, ...[...reports.values()].map(cell)]),
  ]);
}

/** One CSV row for each link and peer in each interval. Peers' names have no characters that would need escaping. */
export function loadCsv(outcomes: ReadonlyMap<Strategy, ScenarioOutcome>): string {
  const rows = [...outcomes].flatMap(([strategy, { snapshots }]) =>
    snapshots.slice(1).flatMap(({ seconds, network }, i) => {
      const { links, peers } = usageBetween(snapshots[i].network, network);
      const perSecond = (amount: number): string => (amount / (seconds - snapshots[i].seconds)).toFixed(1);
      return [
        ...links.map(({ from, to, items, bytes }) => ['', from, to, perSecond(items), perSecond(bytes), '']),
        ...peers.map(({ id, cpuMs }) => [id, '', '', '', '', perSecond(cpuMs)]),
      ].map((cells) => [strategy, seconds.toFixed(2), ...cells].join());
    }),
  );
  return `${['strategy,seconds,peer,from,to,items_per_second,bytes_per_second,cpu_ms_per_second', ...rows].join('\n')}\n`;
}
