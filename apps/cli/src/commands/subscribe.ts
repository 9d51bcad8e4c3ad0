import { canBeLive, createWriter, isTyped, type OutputFormat, type FormatWriter } from '#formats';
import type { Preference, Strategy } from '#plan';
import { defaultFormatOf } from '#query';
import type { StreamAnswer } from '../../../gateway/src/schemas/stream-schemas.js';
import type { SubscriptionAnswer } from '../../../gateway/src/schemas/subscription-schemas.js';
import { announce, deliveriesOf, type DeliveryOptions } from '../client/deliveries.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { followResults, postSubscription, retentionOf, type RetentionOptions } from '../client/subscriptions.js';
import { CommandError, EXIT, usageError } from '../exit.js';
import { readOneQuery } from '../files/query-files.js';
import { print, requirePrintable } from '../terminal/print.js';
import { reportFailure, say, warn } from '../terminal/report.js';

const STATUS_MS = 3000;

interface SubscribeOptions extends ClientOptions, DeliveryOptions, RetentionOptions {
  readonly expression?: readonly string[];
  readonly from: 'start' | 'now';
  readonly format?: OutputFormat;
  readonly peer?: string;
  readonly strategy?: Strategy;
  readonly prefer?: Preference;
  readonly joinItems?: number;
  readonly name?: string;
  readonly private?: boolean;
  readonly replace?: boolean;
  readonly id?: string;
  readonly after: number;
}

async function open(
  hub: HubClient,
  path: string | undefined,
  options: SubscribeOptions,
  deliver: readonly object[],
): Promise<SubscriptionAnswer> {
  const { id, expression = [], from, peer, strategy, prefer, joinItems, name, private: isPrivate, replace } = options;
  if (id !== undefined) {
    if (expression.length > 0 || path !== undefined)
      throw usageError('--id resumes a subscription, which has its query already. Leave one of the two out.');
    return hub.ask('GET', route`/v1/subscriptions/${id}`);
  }
  const query = readOneQuery(path, expression);
  const retention = retentionOf(options);
  const request = { from, peer, strategy, prefer, joinItems, name, private: isPrivate, replace, retention, deliver };
  const subscription = await postSubscription(hub, query, request);
  say(`Subscribed as ${subscription.id}`);
  return subscription;
}

/** Polls the subscription's warnings, and prints each once, although its counts grow. Returns a function to stop. */
function watchWarnings(hub: HubClient, id: string): () => void {
  const said = new Set<string>();
  const check = async (): Promise<void> => {
    const { warnings, state, reason } = await hub.ask<SubscriptionAnswer>('GET', route`/v1/subscriptions/${id}`);
    for (const warning of [
      ...warnings,
      ...(state === 'stalled' || state === 'fallback' ? [`${state}: ${reason}`] : []),
      ...(state === 'paused' ? [`the subscription is paused${reason ? `, since ${reason}` : ''}`] : []),
    ]) {
      const kind = warning.replace(/ \(\d+ item.*|^\d+/s, '');
      if (!said.has(kind)) warn(warning);
      said.add(kind);
    }
  };
  const timer = setInterval(() => void check().catch(() => undefined), STATUS_MS);
  return () => clearInterval(timer);
}

/** Whether the last result is sure to come without a wait for publishers. */
async function areResultsFinite(
  hub: HubClient,
  { state, stream, furtherStreams }: SubscriptionAnswer,
): Promise<boolean> {
  if (state === 'ended' || state === 'failed') return true;
  for (const name of [stream, ...furtherStreams])
    if (!(await hub.ask<StreamAnswer>('GET', route`/v1/streams/${name}`)).ended) return false;
  return true;
}

async function printRest(writer: FormatWriter): Promise<void> {
  for (const bytes of writer.close()) await print(bytes);
}

export async function subscribe(path: string | undefined, options: SubscribeOptions): Promise<void> {
  if (options.format) requirePrintable(options.format);
  const hub = new HubClient(options);
  const deliver = deliveriesOf(options);
  const subscription = await open(hub, path, options, deliver);
  if (deliver.length > 0) {
    subscription.deliveries.forEach(announce);
    return print(`${subscription.id}\n`);
  }
  const { id, layout, query } = subscription;
  const { format = defaultFormatOf(query) } = options;
  // Finite results are awaited before a typed format is written, so that its column types fit all of them.
  const isLive = !(isTyped(format) && (await areResultsFinite(hub, subscription)));
  const writer = createWriter(format, layout, { isLive, warn, before: options.after });
  let position = options.after;
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= printRest(writer));
  const interrupt = (): void => {
    say(
      `The subscription goes on. To resume: starglobe subscribe --id ${id} --after ${position}\nTo remove it: starglobe unsubscribe ${id}`,
    );
    close().then(
      () => process.stdout.write('', () => process.exit(0)),
      (error) => process.exit(reportFailure(error)),
    );
  };
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  if (isLive && !canBeLive(format)) say(`The format ${format} is written once the stream ends, or you press Ctrl-C.`);

  const stopWatching = watchWarnings(hub, id);
  await print(writer.head);
  const last = await followResults(hub, id, position, async (results) => {
    if (closing) return;
    const bytes = writer.write(results);
    position += results.length;
    await print(bytes);
  })
    .finally(stopWatching)
    .finally(close);
  last.warnings.forEach(warn);
  if (last.failure !== undefined) throw new CommandError(`The subscription has failed: ${last.failure}`);
  if (last.rejected > 0) process.exitCode = EXIT.rejected;
}

export async function unsubscribe(ids: readonly string[], options: ClientOptions): Promise<void> {
  const hub = new HubClient(options);
  for (const id of ids) await hub.send('DELETE', route`/v1/subscriptions/${id}`);
}
