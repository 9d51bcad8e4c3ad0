import { addAbortListener } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Deferred, DoubtfulRefusal, ReceiverGone, Undeliverable } from './failures.js';

const CALL_MS = 15_000;
/** These statuses say that this particular body is at fault. */
const REFUSALS = [413, 422];
/** Mattermost, for one, answers 400 both to a bad message and to any message for a hook that was deleted. */
const DOUBTFUL_REFUSALS = [400, 415];
const GONE = 410;

interface Post {
  readonly headers: Record<string, string>;
  readonly body: Buffer | string;
}

/** Makes requests to the addresses that users may name, and to no others. */
interface GuardedClient {
  call(url: string, request: Post & { method: string; signal: AbortSignal }): Promise<IncomingMessage>;
}

/** Throws unless the status is a success. The error omits the answer's body, which may repeat a secret path. */
function requireSuccess({ statusCode: status = 0, headers }: IncomingMessage): void {
  if (status >= 200 && status < 300) return;
  const message = `the webhook answered ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}`;
  if (REFUSALS.includes(status)) throw new Undeliverable(message);
  if (DOUBTFUL_REFUSALS.includes(status)) throw new DoubtfulRefusal(message);
  if (status === GONE) throw new ReceiverGone(message);
  const after = headers['retry-after'] ?? '';
  throw new Deferred(message, (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0);
}

/** Makes one attempt to call a webhook. The class of the error says whether and when another is worth making. */
export async function postWebhook(client: GuardedClient, url: string, post: Post, cutOff?: AbortSignal): Promise<void> {
  const call = new AbortController();
  const timer = setTimeout(() => call.abort(), CALL_MS).unref();
  const listener = cutOff && addAbortListener(cutOff, () => call.abort());
  const answer = await client
    .call(url, { method: 'POST', ...post, signal: call.signal })
    .finally(() => listener?.[Symbol.dispose]());
  answer.on('close', () => clearTimeout(timer)).on('error', () => undefined);
  requireSuccess(answer.resume());
}
