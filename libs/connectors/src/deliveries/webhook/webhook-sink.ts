import { addAbortListener } from 'node:events';
import type { WebhookDelivery } from '#control';
import { postWebhook } from '#notify';
import { bodyWriter, type MessageBody } from '../content/bodies.js';
import { escapeForChat, fitForChat } from '../content/chat-text.js';
import { textWriter } from '../content/template.js';
import {
  heldBackHeader,
  SENDING_GRACE_MS,
  type SinkResult,
  type Sink,
  type SinkContext,
  type SinkType,
} from '../sink.js';
import { signatureHeaders } from './signature.js';

type WebhookCall = MessageBody & Pick<SinkResult, 'key'> & { readonly number?: number };

function chatBody(text: string): MessageBody {
  return { bytes: Buffer.from(JSON.stringify({ text: fitForChat(text) })), mediaType: 'application/json' };
}

function openSink(
  { url, secret, format, text }: WebhookDelivery,
  { spec, values, reach }: SinkContext,
): Sink<WebhookCall> {
  const { subscription, layout } = spec;
  const textOf = textWriter(text, values, escapeForChat);
  const bodyOf = format === 'slack' ? (result: SinkResult) => chatBody(textOf(result)) : bodyWriter(format, layout);
  const post = async (message: WebhookCall, more: Record<string, string>, stop: AbortSignal): Promise<undefined> => {
    const { bytes: body, mediaType, key, number } = message;
    const headers = {
      'content-type': mediaType,
      'user-agent': 'StarGlobe',
      'idempotency-key': key,
      'starglobe-subscription': subscription,
      ...(number !== undefined && { 'starglobe-result': String(number) }),
      ...more,
      ...signatureHeaders(secret, key, body),
    };
    const cutOff = new AbortController();
    const listener = addAbortListener(stop, () => setTimeout(() => cutOff.abort(), SENDING_GRACE_MS).unref());
    await postWebhook(reach, url, { headers, body }, cutOff.signal).finally(() => listener[Symbol.dispose]());
  };
  return {
    messagesMax: 1,
    write: (result) => ({ ...bodyOf(result), key: result.key, number: result.number }),
    send: ({ messages: [message], heldBack }, stop) => post(message, heldBackHeader(heldBack), stop),
    ...(format === 'slack' && { writeNotice: (notice, key) => ({ ...chatBody(notice), key }) }),
  };
}

export const webhookSink: SinkType<WebhookDelivery> = {
  open: openSink,
  hosts: ({ url }) => [['url', new URL(url).hostname]],
  uses: ({ text }) => ({ templates: { text } }),
  // Only the origin is shown, since a chat hook's path is its password.
  target: ({ url }) => ({ url: new URL(url).origin }),
  withoutSecrets: (delivery) => ({ ...delivery, url: new URL(delivery.url).origin, secret: undefined }),
};
