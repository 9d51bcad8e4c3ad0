import { addAbortListener } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { DeliverySpec, WebhookDelivery } from '#control';
import { Reach } from '../reach.js';
import type { ValueReader } from '../value-reader.js';
import { bodyWriter, type Body } from './bodies.js';
import { Deferred, heldBackHeader, Undeliverable, type Outlet, type Result } from './outlet.js';
import { signatureHeaders } from './signature.js';
import { textWriter } from './template.js';

const CALL_MS = 15_000;
/** These say that this very body is at fault. */
const FINAL_STATUSES = [413, 422];
const SLACK_ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

type Letter = Body & Pick<Result, 'key'> & { readonly number?: number };

/** A value can't make a link or call a channel. Slack needs "<" for that; its look-alikes take a bare "@channel". */
function escapeForSlack(text: string): string {
  return text
    .replace(/[&<>]/g, (character) => SLACK_ENTITIES[character])
    .replace(/@(?=(?:all|channel|everyone|here)\b)/gi, '@\u200b');
}

function slackBody(text: string): Body {
  return { bytes: Buffer.from(JSON.stringify({ text })), mediaType: 'application/json' };
}

function requireSuccess({ statusCode: status = 0, headers }: IncomingMessage): void {
  if (status >= 200 && status < 300) return;
  const message = `the webhook answered ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}`;
  if (FINAL_STATUSES.includes(status)) throw new Undeliverable(message);
  const after = headers['retry-after'] ?? '';
  throw new Deferred(message, (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0);
}

export function webhookOutlet(
  { url, secret, format, text }: WebhookDelivery,
  { subscription, layout, allowedTargets }: DeliverySpec,
  values: ValueReader,
): Outlet<Letter> {
  const reach = new Reach(allowedTargets);
  const textOf = textWriter(text, values, escapeForSlack);
  const bodyOf = format === 'slack' ? (result: Result) => slackBody(textOf(result)) : bodyWriter(format, layout);
  const post = async (letter: Letter, more: Record<string, string>, stop: AbortSignal): Promise<string[]> => {
    const { bytes: body, mediaType, key, number } = letter;
    const headers = {
      'content-type': mediaType,
      'user-agent': 'StarGlobe',
      'idempotency-key': key,
      'starglobe-subscription': subscription,
      ...(number !== undefined && { 'starglobe-result': String(number) }),
      ...more,
      ...signatureHeaders(secret, key, body),
    };
    const call = new AbortController();
    const timer = setTimeout(() => call.abort(), CALL_MS).unref();
    const listener = addAbortListener(stop, () => call.abort());
    const answer = await reach
      .call(url, { method: 'POST', headers, body, signal: call.signal })
      .finally(() => listener[Symbol.dispose]());
    answer.on('close', () => clearTimeout(timer)).on('error', () => undefined);
    requireSuccess(answer.resume());
    return [];
  };
  return {
    lettersMax: 1,
    write: (result) => ({ ...bodyOf(result), key: result.key, number: result.number }),
    send: ([letter], heldBack, stop) => post(letter, heldBackHeader(heldBack), stop),
    ...(format === 'slack' && { notify: (notice, key, stop) => post({ ...slackBody(notice), key }, {}, stop) }),
  };
}
