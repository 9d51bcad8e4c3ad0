import { z } from 'zod';
import { newSecret, SECRET_PATTERN } from '#connectors';
import { BODY_FORMATS, type Delivery, type DeliveryInfo } from '#control';
import { anyKindOf, httpUrl, itemPath, once, seconds, connectorStatus, timeOf } from './connector-schemas.js';
import { name } from './stream-schemas.js';

const template = z.string().min(1).max(4000);
const text = template
  .optional()
  .describe('The message, with {path} or {path:.2f} for a value; by default, a line for each field.');

const common = {
  once: once.optional(),
  rate: z
    .strictObject({ max: z.int().min(1), seconds })
    .optional()
    .describe('At most so many results in so many seconds. It says what it has held back.'),
};

const webhook = z
  .strictObject({
    type: z.literal('webhook'),
    url: httpUrl,
    secret: z
      .string()
      .regex(SECRET_PATTERN, 'a secret is "whsec_" and 24 to 64 bytes in base64')
      .optional()
      .describe('Signs each call. Without it, the hub makes one, and shows it in this answer only.'),
    format: z.enum([...BODY_FORMATS, 'slack']).default('json'),
    text,
    ...common,
  })
  .refine(({ text, format }) => text === undefined || format === 'slack', '"text" goes with the format slack');

const email = z.strictObject({
  type: z.literal('email'),
  to: z.array(z.email().max(254), 'give a list of addresses').min(1).max(20),
  subject: template.max(200).optional(),
  text,
  digestSeconds: seconds.optional().describe('Collect results for this long, and send them in one mail.'),
  ...common,
});

const kafka = z.strictObject({
  type: z.literal('kafka'),
  topic: name.optional().describe("The end of the topic's name; by default, the subscription's name or id."),
  format: z.enum(BODY_FORMATS).default('json'),
  key: itemPath.optional().describe("The path of each record's key."),
  ...common,
});

export const deliveryRequest = anyKindOf('delivery', { webhook, email, kafka } satisfies Record<
  Delivery['type'],
  unknown
>);

export const deliveryAnswer = z
  .looseObject({
    number: z.int(),
    type: z.string(),
    topic: z.string().optional().describe('For Kafka, the whole name, as clients read it.'),
    secret: z.string().optional().describe('Only in the answer that has made it.'),
    ...connectorStatus,
    delivered: z.int(),
    pending: z.int().describe('Results that it has not yet dealt with.'),
    heldBack: z.int().describe('Dropped by "rate".'),
    refused: z.int().describe('Results that have reached nobody; the warnings say why.'),
    setAside: z.int().describe('Results that wait for the owner to resend or discard them.'),
    retrying: z.int().describe('Results that it has gone past, but is still trying to send.'),
    stuckOn: z.int().optional().describe('The number of the result whose sending fails.'),
    stopped: z.boolean().optional().describe('The receiver is gone, and is not tried again until the owner says so.'),
    lastSentAt: z.string().optional(),
    attempts: z.int().optional().describe('How often the present sending has failed.'),
    nextAttemptAt: z.string().optional(),
  })
  .describe('It also has its settings, without secrets; of a webhook\'s "url", only the host.');

export const setAsideAnswer = z.object({
  result: z
    .int()
    .describe("Its number among the subscription's results, from 1; 0 or less if it is a replaced subscription's."),
  reason: z.string(),
  failedAt: z.string().describe('When it was last tried.'),
  retrying: z.boolean().describe('The delivery will try it again by itself.'),
  takenBy: z.array(z.string()).readonly().optional().describe("The mail's recipients who have it already."),
  heldBack: z.int().optional().describe("The entry is the rate cap's notice of so many results, from this one on."),
  opening: z
    .string()
    .optional()
    .describe('The start of the result as JSON, unless it has passed its retention or is damaged.'),
});

export const chosenAnswer = z.object({
  results: z.array(z.int()).describe('The numbers of the results that the request is about.'),
});

export type SetAsideAnswer = z.output<typeof setAsideAnswer>;
export type ChosenAnswer = z.output<typeof chosenAnswer>;
export type DeliveryRequest = z.output<typeof deliveryRequest>;
export type DeliveryAnswer = z.output<typeof deliveryAnswer>;

/** Turns a request into a delivery. A webhook without a secret gets a new one, which is returned as `madeSecret`. */
export function deliveryOf(request: DeliveryRequest): { delivery: Delivery; madeSecret?: string } {
  if (request.type !== 'webhook') return { delivery: request };
  const { secret = newSecret() } = request;
  return { delivery: { ...request, secret }, madeSecret: request.secret === undefined ? secret : undefined };
}

/** `firstResult` and `end` are positions in the results topic. */
export function answerOfDelivery(
  { number, delivery, start, stats, ...rest }: DeliveryInfo,
  firstResult: number,
  end: number,
): DeliveryAnswer {
  const { position = start, delivered = 0, repeats = 0, heldBack = 0, refused = 0, retry, warnings = [] } = stats ?? {};
  return {
    number,
    ...delivery,
    ...rest,
    delivered,
    pending: Math.max(0, end - position),
    repeats,
    heldBack,
    refused,
    setAside: stats?.setAside ?? 0,
    retrying: stats?.retrying ?? 0,
    stuckOn: retry?.position === undefined ? undefined : retry.position + 1 - firstResult,
    stopped: retry?.isStopped || undefined,
    lastSentAt: timeOf(stats?.activeMs),
    attempts: retry?.attempts,
    nextAttemptAt: timeOf(retry?.atMs || undefined),
    warnings,
  };
}
