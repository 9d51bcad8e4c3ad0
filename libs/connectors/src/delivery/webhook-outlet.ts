import { addAbortListener } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { DeliverySpec, WebhookDelivery } from '#control';
import { Reach } from '../reach.js';
import type { ValueReader } from '../value-reader.js';
import { bodyWriter, type Body } from './bodies.js';
import { escapeForChat, fitForChat } from './chat-text.js';
import {
  Deferred,
  DoubtfulRefusal,
  heldBackHeader,
  ReceiverGone,
  SENDING_GRACE_MS,
  Undeliverable,
  type Outlet,
  type Result,
} from './outlet.js';
import { signatureHeaders } from './signature.js';
import { textWriter } from './template.js';

const CALL_MS = 15_000;
/** These say that this very body is at fault. */
const REFUSALS = [413, 422];
/** Mattermost, for one, answers 400 both to a bad message and to any message for a hook that was deleted. */
const DOUBTFUL_REFUSALS = [400, 415];
const GONE = 410;

type Letter = Body & Pick<Result, 'key'> & { readonly number?: number };

function chatBody(text: string): Body {
  return { bytes: Buffer.from(JSON.stringify({ text: fitForChat(text) })), mediaType: 'application/json' };
}

/** The answer's body stays out of the message, since it may repeat the hook's secret path. */
function requireSuccess({ statusCode: status = 0, headers }: IncomingMessage): void {
  if (status >= 200 && status < 300) return;
  const message = `the webhook answered ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}`;
  if (REFUSALS.includes(status)) throw new Undeliverable(message);
  if (DOUBTFUL_REFUSALS.includes(status)) throw new DoubtfulRefusal(message);
  if (status === GONE) throw new ReceiverGone(message);
  const after = headers['retry-after'] ?? '';
  throw new Deferred(message, (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0);
}

export function webhookOutlet(
  { url, secret, format, text }: WebhookDelivery,
  { subscription, layout, allowedTargets }: DeliverySpec,
  values: ValueReader,
): Outlet<Letter> {
  const reach = new Reach(allowedTargets);
  const textOf = textWriter(text, values, escapeForChat);
  const bodyOf = format === 'slack' ? (result: Result) => chatBody(textOf(result)) : bodyWriter(format, layout);
  const post = async (letter: Letter, more: Record<string, string>, stop: AbortSignal): Promise<undefined> => {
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
    const listener = addAbortListener(stop, () => setTimeout(() => call.abort(), SENDING_GRACE_MS).unref());
    const answer = await reach
      .call(url, { method: 'POST', headers, body, signal: call.signal })
      .finally(() => listener[Symbol.dispose]());
    answer.on('close', () => clearTimeout(timer)).on('error', () => undefined);
    requireSuccess(answer.resume());
  };
  return {
    lettersMax: 1,
    write: (result) => ({ ...bodyOf(result), key: result.key, number: result.number }),
    send: ({ letters: [letter], heldBack }, stop) => post(letter, heldBackHeader(heldBack), stop),
    ...(format === 'slack' && { writeNotice: (notice, key) => ({ ...chatBody(notice), key }) }),
  };
}
