import type { Once } from '#control';
import type { DeliveryAnswer, DeliveryRequest } from '../../../gateway/src/schemas/delivery-schemas.js';
import { ONCE_SECONDS, RATE_SECONDS } from '../defaults.js';
import { usageError } from '../exit.js';
import { say } from '../terminal/report.js';

export interface OnceOptions {
  readonly once?: string;
  readonly onceSeconds?: number;
}

export interface DeliveryOptions extends OnceOptions {
  readonly webhook?: readonly string[];
  readonly slack?: readonly string[];
  readonly email?: readonly string[];
  readonly kafka?: string | true;
  readonly body?: string;
  readonly text?: string;
  readonly subject?: string;
  readonly digestSeconds?: number;
  readonly atMost?: number;
  readonly perSeconds?: number;
}

/** The options that each name a target. */
const ANY = ['webhook', 'slack', 'email', 'kafka'] as const;
/** Each row has an option, its flag, and the options of which at least one must be given with it. */
const NEEDS: [keyof DeliveryOptions, flag: string, readonly (keyof DeliveryOptions)[]][] = [
  ['body', 'body', ['webhook', 'kafka']],
  ['text', 'text', ['slack', 'email']],
  ['subject', 'subject', ['email']],
  ['digestSeconds', 'digest-seconds', ['email']],
  ['once', 'once', ANY],
  ['atMost', 'at-most', ANY],
];

export function onceOf({ once: key, onceSeconds: seconds }: OnceOptions): Once | undefined {
  if (key === undefined && seconds !== undefined) throw usageError('--once-seconds goes with --once.');
  return key === undefined ? undefined : { key, seconds: seconds ?? ONCE_SECONDS };
}

/** Turns the options into the hub's requests for deliveries, one for each target. */
export function deliveriesOf(options: DeliveryOptions): object[] {
  for (const [option, flag, needs] of NEEDS)
    if (options[option] !== undefined && needs.every((need) => options[need] === undefined))
      throw usageError(`--${flag} goes with ${needs.map((need) => `--${need}`).join(' or ')}.`);
  const { webhook = [], slack = [], email, kafka, body: format, text, subject, digestSeconds, atMost } = options;
  const to = email?.flatMap((list) => list.split(/[\s,;]+/).filter(Boolean));
  if (atMost === undefined && options.perSeconds !== undefined) throw usageError('--per-seconds goes with --at-most.');
  const rate = atMost === undefined ? undefined : { max: atMost, seconds: options.perSeconds ?? RATE_SECONDS };
  return [
    ...webhook.map((url) => ({ type: 'webhook', url, format })),
    ...slack.map((url) => ({ type: 'webhook', url, format: 'slack', text })),
    ...(to ? [{ type: 'email', to, subject, text, digestSeconds }] : []),
    ...(kafka ? [{ type: 'kafka', topic: kafka === true ? undefined : kafka, format }] : []),
  ].map((delivery) => ({ ...delivery, once: onceOf(options), rate }));
}

export function targetOf(answer: DeliveryAnswer): string {
  // The hub's answer repeats the settings of the request, although its type doesn't list them.
  const delivery = answer as DeliveryAnswer & DeliveryRequest;
  switch (delivery.type) {
    case 'webhook':
      return delivery.url;
    case 'email':
      return delivery.to.join(', ');
    case 'kafka':
      return `the topic ${delivery.topic}`;
  }
}

export function announce(delivery: DeliveryAnswer): void {
  const { number, secret, format } = delivery;
  const signing = secret && format !== 'slack' ? `, signed with this secret, which is not shown again: ${secret}` : '';
  say(`Delivery ${number} goes to ${targetOf(delivery)}${signing}`);
}
