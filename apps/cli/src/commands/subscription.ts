import type { DeliveryAnswer } from '../../../gateway/src/schemas/delivery-schemas.js';
import type { SubscriptionAnswer } from '../../../gateway/src/schemas/subscription-schemas.js';
import { announce, deliveriesOf, targetOf, type DeliveryOptions } from '../client/deliveries.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { postQuery, retentionOf, type RetentionOptions } from '../client/subscriptions.js';
import { usageError } from '../exit.js';
import { readOneQuery } from '../files/query-files.js';
import { print } from '../terminal/print.js';
import { printable, say, warn } from '../terminal/report.js';
import { formatBytes, formatCount, tabulate } from '../terminal/table.js';

interface DeliverOptions extends ClientOptions, DeliveryOptions {
  readonly after?: number;
  readonly insteadOf?: number;
}

interface EditOptions extends ClientOptions, RetentionOptions {
  readonly expression?: readonly string[];
}

const HEADINGS = [
  'id',
  'name',
  'stream',
  'state',
  'seen',
  'passed',
  'rejected',
  'lag',
  'last item',
  'last result',
  'owner',
  'cpu',
  'memory',
  'stored',
];

function cellsOf(own: SubscriptionAnswer): string[] {
  const { id, name = '-', stream, state, seen, emitted, rejected, lag, lastItemAt = '-', lastResultAt = '-' } = own;
  return [
    id,
    name,
    stream,
    own.slowed === undefined ? state : `${state}, slowed`,
    ...[seen, emitted, rejected, lag].map(formatCount),
    lastItemAt,
    lastResultAt,
    own.owner ?? '-',
    `${formatCount(own.usage.cpuSeconds)} s`,
    formatBytes(own.usage.memoryBytes),
    formatBytes(own.usage.resultBytes),
  ];
}

function describeRetention({ retention: { seconds, bytes } }: SubscriptionAnswer): string {
  return `${formatCount(seconds)} s, up to ${formatBytes(bytes)}`;
}

function linesOf(delivery: DeliveryAnswer): string[][] {
  const { number, reason, stuckOn, warnings, delivered, pending, repeats, heldBack, refused, retrying } = delivery;
  const counts = {
    delivered,
    pending,
    repeats,
    'held back': heldBack,
    refused,
    'set aside': delivery.setAside,
    retrying,
  };
  const countTexts = Object.entries(counts).map(([what, count]) => `${formatCount(count)} ${what}`);
  const state = delivery.stopped ? 'stopped' : delivery.state;
  return [
    [`delivery ${number}`, `to ${targetOf(delivery)}: ${state}${reason ? `, since ${reason}` : ''}`],
    ...(stuckOn === undefined ? [] : [['', `stuck on result ${stuckOn}; see "starglobe delivery --help"`]]),
    ['', countTexts.join(', ')],
    ...warnings.map((warning) => ['', `warning: ${warning}`]),
  ];
}

export async function list(options: ClientOptions): Promise<void> {
  const subscriptions = await new HubClient(options).listAll<SubscriptionAnswer>('/v1/subscriptions');
  await print(tabulate([HEADINGS, ...subscriptions.map(cellsOf)]));
}

export async function show(id: string, options: ClientOptions): Promise<void> {
  const own = await new HubClient(options).ask<SubscriptionAnswer>('GET', route`/v1/subscriptions/${id}`);
  const rows = [
    ...cellsOf(own).map((cell, index) => [HEADINGS[index], cell]),
    ['retention', describeRetention(own)],
    ...(own.reason ? [['reason', own.reason]] : []),
    ...(own.slowed ? [['slowed', own.slowed]] : []),
    ...own.warnings.map((warning) => ['warning', warning]),
    ...own.deliveries.flatMap(linesOf),
  ];
  await print(`${tabulate(rows)}\n${printable(own.query.trim())}\n`);
}

export async function steer(step: string, id: string, options: ClientOptions): Promise<void> {
  const path = route`/v1/subscriptions/${id}/${step}`;
  const { state, seen, reason } = await new HubClient(options).ask<SubscriptionAnswer>('POST', path);
  say(`The subscription is ${state}, and has seen ${formatCount(seen)} items.`);
  if (reason) say(`The reason: ${reason}`);
}

export async function edit(id: string, path: string | undefined, options: EditOptions): Promise<void> {
  const hub = new HubClient(options);
  const target = route`/v1/subscriptions/${id}`;
  const retention = retentionOf(options);
  const keepsQuery = retention !== undefined && path === undefined && !options.expression;
  const edited: SubscriptionAnswer = keepsQuery
    ? await hub.ask('PATCH', target, { json: { retention } })
    : await postQuery(hub, target, readOneQuery(path, options.expression), { retention }, 'PATCH');
  if (!keepsQuery) say(`The new query has taken over. The subscription has seen ${formatCount(edited.seen)} items.`);
  if (retention) say(`Its results are kept for ${describeRetention(edited)}.`);
}

export async function deliver(id: string, options: DeliverOptions): Promise<void> {
  const hub = new HubClient(options);
  const deliveries = deliveriesOf(options);
  if (deliveries.length === 0) throw usageError('Say where to: --webhook, --slack, --email or --kafka.');
  const { after, insteadOf } = options;
  const path = route`/v1/subscriptions/${id}/deliveries`;
  if (insteadOf !== undefined) {
    if (deliveries.length > 1) throw usageError('--instead-of takes one delivery.');
    return announce(await hub.ask('PUT', `${path}/${insteadOf}`, { json: deliveries[0] }));
  }
  for (const json of deliveries)
    announce(await hub.ask('POST', after === undefined ? path : `${path}?after=${after}`, { json }));
}

export async function undeliver(id: string, number: string, options: ClientOptions): Promise<void> {
  const hub = new HubClient(options);
  const path = route`/v1/subscriptions/${id}`;
  const { emitted, deliveries } = await hub.ask<SubscriptionAnswer>('GET', path);
  await hub.send('DELETE', path + route`/deliveries/${number}`);
  const pending = deliveries.find((own) => String(own.number) === number)?.pending ?? 0;
  if (pending > 0)
    warn(
      `${formatCount(pending)} results were not sent. To send them elsewhere, deliver with --after ${Math.max(0, emitted - pending)}.`,
    );
}
