import type { Explanation, FlowInfo, RouteInfo } from '#control';
import { printPlan, type Manifest, type Preference, type Strategy, type Traffic } from '#plan';
import { compileQuery, isSql } from '#query';
import { bundledPlugins } from '#sandbox';
import { HubClient, Outage, route, type ClientOptions } from '../client/hub-client.js';
import { postQuery } from '../client/subscriptions.js';
import { usageError } from '../exit.js';
import { inQuery, readOneQuery } from '../files/query-files.js';
import { printLines } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import { formatBytes, formatCount, tabulate } from '../terminal/table.js';

interface ExplainOptions extends ClientOptions {
  readonly expression?: readonly string[];
  readonly peer?: string;
  readonly strategy?: Strategy;
  readonly prefer?: Preference;
  readonly id?: string;
}

function formatRate({ items, bytes }: Traffic): string {
  return `${formatCount(items)} items/s, ${formatBytes(bytes)}/s`;
}

function routeLines({ strategy, choice, cost, flows, within, alternatives }: RouteInfo, isRunning: boolean): string[] {
  if (flows.length + within.length + alternatives.length === 0) return [];
  const row = ({ from, to, operator, estimated, measured, carried, content }: FlowInfo, origin: string): string[] => [
    from === to ? `at ${from}` : `${from} -> ${to}`,
    operator,
    origin,
    formatRate(estimated),
    carried.bytes > 0 ? formatRate(measured) : '-',
    content,
  ];
  const rows = [...within.map((flow) => row(flow, 'picked from')), ...flows.map((flow) => row(flow, flow.origin))];
  return [
    '',
    `Chosen${isRunning ? ' at registration' : ''}, ${strategy}, at a cost of ${formatBytes(cost)}/s: ${choice}.`,
    ...(rows.length > 0
      ? [tabulate([['FLOW', 'OPERATOR', 'ORIGIN', 'ESTIMATED', 'MEASURED', 'CARRIES'], ...rows]).trimEnd()]
      : []),
    ...(alternatives.length > 0 ? ['', 'Not chosen:'] : []),
    ...alternatives.map(
      (other) =>
        `  at a cost of ${formatBytes(other.cost)}/s: ${other.description}${other.obstacle ? `; but ${other.obstacle}` : ''}.`,
    ),
  ];
}

function linesOf({ stream, plan, peers, sharedWith, route: chosen }: Explanation, isRunning = false): string[] {
  const place =
    peers.length === 0
      ? 'No peer is up to run it.'
      : `It runs on peer${peers.length > 1 ? 's' : ''} ${peers.join(', ')}.`;
  const others = `${sharedWith} other subscription${sharedWith === 1 ? '' : 's'}`;
  const where = chosen.flows.length > 0 ? ` on peer ${chosen.flows.at(-1)?.to}` : '';
  const sharing =
    sharedWith === 0
      ? `No other subscription reads "${stream}"${where}.`
      : `It shares one pass over "${stream}" with ${others}${where}.`;
  return [...plan, '', place, sharing, ...routeLines(chosen, isRunning)];
}

/** Asks the hub to explain a query. If no hub answers, it compiles the query here and shows only the plan. */
async function explainQuery(path: string | undefined, options: ExplainOptions): Promise<string[]> {
  const { expression, peer, strategy, prefer, url } = options;
  const query = readOneQuery(path, expression);
  try {
    return linesOf(await postQuery(new HubClient(options), '/v1/explain', query, { peer, strategy, prefer }));
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    const blind = isSql(query.text) ? ', and each table is taken for a stream without settings' : '';
    say(`No hub answers at ${url}, so this is the plan without its place${blind}.`);
    const plugins = (): Manifest[] => bundledPlugins().map(({ manifest }) => manifest);
    return printPlan(inQuery(query, () => compileQuery(query.text, plugins)).plan);
  }
}

export async function explain(path: string | undefined, options: ExplainOptions): Promise<void> {
  const { id, expression, peer, strategy, prefer } = options;
  if (id !== undefined && (path ?? expression ?? peer ?? strategy ?? prefer) !== undefined)
    throw usageError('--id names a subscription, which has its query, peer and strategy already.');
  const lines =
    id === undefined
      ? await explainQuery(path, options)
      : linesOf(await new HubClient(options).ask('GET', route`/v1/subscriptions/${id}/explanation`), true);
  await printLines(lines);
}
