import { announce, deliveriesOf, targetOf, type DeliveryAnswer, type DeliveryOptions } from '../client/deliveries.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { postQuery, type Subscription } from '../client/subscriptions.js';
import { usageError } from '../exit.js';
import { readOneQuery } from '../query-files.js';
import { print } from '../terminal/print.js';
import { printable, say } from '../terminal/report.js';
import { formatCount, tabulate } from '../terminal/table.js';

interface Counted extends Subscription {
  readonly name?: string;
  readonly stream: string;
  readonly query: string;
  readonly seen: number;
  readonly emitted: number;
  readonly rejected: number;
  readonly lag: number;
  readonly lastItemAt?: string;
  readonly lastResultAt?: string;
}

const HEADINGS = ['id', 'name', 'stream', 'state', 'seen', 'passed', 'rejected', 'lag', 'last item', 'last result'];

function cellsOf(own: Counted): string[] {
  const { id, name = '-', stream, state, seen, emitted, rejected, lag, lastItemAt = '-', lastResultAt = '-' } = own;
  return [id, name, stream, state, ...[seen, emitted, rejected, lag].map(formatCount), lastItemAt, lastResultAt];
}

function linesOf(delivery: DeliveryAnswer): string[][] {
  const { number, state, reason, delivered, pending, repeats, heldBack, refused, warnings } = delivery;
  const counts = Object.entries({ delivered, pending, repeats, 'held back': heldBack, refused });
  return [
    [`delivery ${number}`, `to ${targetOf(delivery)}: ${state}${reason ? `, since ${reason}` : ''}`],
    ['', counts.map(([what, count]) => `${formatCount(count)} ${what}`).join(', ')],
    ...warnings.map((warning) => ['', `warning: ${warning}`]),
  ];
}

export async function list(options: ClientOptions): Promise<void> {
  await print(
    tabulate([HEADINGS, ...(await new HubClient(options).listAll<Counted>('/v1/subscriptions')).map(cellsOf)]),
  );
}

export async function show(id: string, options: ClientOptions): Promise<void> {
  const own = await new HubClient(options).ask<Counted>('GET', route`/v1/subscriptions/${id}`);
  const rows = [
    ...cellsOf(own).map((cell, index) => [HEADINGS[index], cell]),
    ...(own.reason ? [['reason', own.reason]] : []),
    ...own.warnings.map((warning) => ['warning', warning]),
    ...own.deliveries.flatMap(linesOf),
  ];
  await print(`${tabulate(rows)}\n${printable(own.query.trim())}\n`);
}

export async function steer(id: string, step: string, options: ClientOptions): Promise<void> {
  const { state, seen } = await new HubClient(options).ask<Counted>('POST', route`/v1/subscriptions/${id}/${step}`);
  say(`The subscription is ${state}, and has seen ${formatCount(seen)} items.`);
}

export async function edit(
  id: string,
  path: string | undefined,
  options: ClientOptions & { readonly expression?: readonly string[] },
): Promise<void> {
  const [hub, query] = [new HubClient(options), readOneQuery(path, options.expression ?? [])];
  const { seen } = await postQuery<Counted>(hub, route`/v1/subscriptions/${id}`, query, {}, 'PATCH');
  say(`The new query has taken over. The subscription has seen ${formatCount(seen)} items.`);
}

export async function deliver(
  id: string,
  options: ClientOptions & DeliveryOptions & { readonly after?: number },
): Promise<void> {
  const [hub, deliveries] = [new HubClient(options), deliveriesOf(options)];
  if (deliveries.length === 0) throw usageError('Say where to: --webhook, --slack, --email or --kafka.');
  const path =
    route`/v1/subscriptions/${id}/deliveries` + (options.after === undefined ? '' : `?after=${options.after}`);
  for (const json of deliveries) announce(await hub.ask('POST', path, { json }));
}

export async function undeliver(id: string, number: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/subscriptions/${id}/deliveries/${number}`);
}
