import { z } from 'zod';
import { newSecret, SECRET_PATTERN } from '#connectors';
import { BODY_FORMATS, type Delivery, type DeliveryInfo } from '#control';
import { name } from '../streams/stream-schemas.js';
import { httpUrl, itemPath, once, seconds, standing, timeOf } from './common-schemas.js';

const template = z.string().min(1).max(4000);
const text = template.optional().describe('The message, with {path} for a value; by default, a line for each field.');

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
  .refine((own) => own.text === undefined || own.format === 'slack', '"text" goes with the format slack');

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

export const deliveryRequest = z.discriminatedUnion('type', [webhook, email, kafka], {
  error: 'a delivery has the type webhook, email or kafka',
});

export const deliveryAnswer = z
  .looseObject({
    number: z.int(),
    type: z.string(),
    topic: z.string().optional().describe('For Kafka, the whole name, as clients read it.'),
    secret: z.string().optional().describe('Only in the answer that has made it.'),
    ...standing,
    delivered: z.int(),
    pending: z.int().describe('Results that it has not yet dealt with.'),
    heldBack: z.int().describe('Dropped by "rate".'),
    refused: z.int().describe("Results that can't be delivered; the warnings say why."),
    lastSentAt: z.string().optional(),
    attempts: z.int().optional().describe('How often the present sending has failed.'),
    nextAttemptAt: z.string().optional(),
  })
  .describe('It also has its settings, without secrets; of a webhook\'s "url", only the host.');

export type DeliveryRequest = z.output<typeof deliveryRequest>;
export type DeliveryAnswer = z.output<typeof deliveryAnswer>;

/** With the secret, if that had to be made. */
export function deliveryOf(request: DeliveryRequest): { delivery: Delivery; madeSecret?: string } {
  if (request.type !== 'webhook') return { delivery: request };
  const { secret = newSecret() } = request;
  return { delivery: { ...request, secret }, madeSecret: request.secret === undefined ? secret : undefined };
}

/** `end` is that of the results topic. */
export function answerOfDelivery(
  { number, delivery, start, tally, ...rest }: DeliveryInfo,
  end: number,
): DeliveryAnswer {
  const { position = start, delivered = 0, repeats = 0, heldBack = 0, refused = 0, retry, warnings = [] } = tally ?? {};
  return {
    number,
    ...delivery,
    ...rest,
    delivered,
    pending: Math.max(0, end - position),
    repeats,
    heldBack,
    refused,
    lastSentAt: timeOf(tally?.activeMs),
    attempts: retry?.attempts,
    nextAttemptAt: timeOf(retry?.atMs || undefined),
    warnings,
  };
}
