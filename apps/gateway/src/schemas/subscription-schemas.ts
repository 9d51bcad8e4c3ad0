import { z } from 'zod';
import { SUBSCRIPTION_STATES } from '#control';
import { OUTPUT_FORMATS } from '#formats';
import { JOIN_ITEMS_MAX, PREFERENCES, STRATEGIES } from '#plan';
import { deliveryAnswer, deliveryRequest } from './delivery-schemas.js';
import { flowAnswer } from './network-schemas.js';
import { httpUrl } from './connector-schemas.js';
import { name, retention, streamName } from './stream-schemas.js';

export const subscriptionRequest = z.strictObject({
  query: z.string().describe('WXQuery or SQL.'),
  name: streamName.optional().describe('Makes its results a stream of this name, which others can query.'),
  private: z
    .boolean()
    .optional()
    .describe('That stream is private. One that is made from a private stream starts so anyway.'),
  replace: z.boolean().optional().describe('If a subscription has the name, this one goes on where that one stops.'),
  from: z.enum(['start', 'now']).default('now').describe('"start" replays what is stored, and then goes live.'),
  peer: name.optional().describe("The subscriber's peer."),
  strategy: z.enum(STRATEGIES).optional().describe('How its route is chosen; by default cost-based.'),
  requires: z.array(name).max(16).optional().describe('Labels that a peer must have to run the query.'),
  fallback: z.string().optional().describe('A query on the same stream, which runs while no peer has those labels.'),
  failureWebhook: httpUrl.optional().describe('Gets a POST when the subscription stalls or fails.'),
  prefer: z
    .enum(PREFERENCES)
    .optional()
    .describe(
      '"speed" spreads the work of heavy plugins over other peers; "traffic" takes the route that sends least.',
    ),
  joinItems: z.int().min(1).max(JOIN_ITEMS_MAX).optional().describe('The most items that each of its joins may hold.'),
  retention: retention
    .partial()
    .optional()
    .describe('How long, and how much of them, its results are kept; by default as the hub says.'),
  deliver: z.array(deliveryRequest).max(8).optional().describe('Where the hub sends its results.'),
});

export const editRequest = subscriptionRequest
  .pick({ query: true, retention: true })
  .partial()
  .refine((edit) => Object.keys(edit).length > 0, 'give a "query", a "retention" or both');

const qualifiedName = z.object({ name: z.string(), prefix: z.string().optional(), uri: z.string().optional() });

export const subscriptionAnswer = subscriptionRequest
  .omit({ failureWebhook: true, private: true, replace: true, deliver: true })
  .extend({
    id: z.string(),
    owner: z.string().optional(),
    retention,
    stream: z.string(),
    furtherStreams: z.array(z.string()).describe('Those that a join or an operator reads beside the first.'),
    state: z.enum(SUBSCRIPTION_STATES),
    reason: z
      .string()
      .optional()
      .describe('Why it has stalled or failed, is on its fallback, or was paused by the hub.'),
    slowed: z.string().optional().describe('Why it runs in a pipeline of its own, which gives way to the others.'),
    usage: z.object({
      cpuSeconds: z.number().describe('The time that its query has computed for.'),
      memoryBytes: z.int().describe('An estimate of what its open windows, joins and operators hold.'),
      resultBytes: z.int().describe('The size of its stored results.'),
    }),
    peers: z.array(z.string()),
    reused: z.boolean().describe('It reads a flow that was there for an earlier subscription, widened or not.'),
    seen: z.int().describe('Items read.'),
    emitted: z.int().describe('Results stored: for a filter, the items that have passed.'),
    rejected: z.int().describe('Items that were left out, or of which a value was; the warnings say how.'),
    lag: z.int().describe('Items accepted but not yet read. It is at least 1 while results wait to be merged.'),
    lastItemAt: z.string().optional().describe('When it last read an item.'),
    lastResultAt: z.string().optional(),
    deliveries: z.array(deliveryAnswer),
    warnings: z.array(z.string()),
    plan: z.array(z.string()).describe('A line for each operator, source first.'),
    plugins: z.array(z.string()).readonly().describe('The versions that it pins, as NAME@VERSION.'),
    layout: z
      .object({
        root: qualifiedName.extend({ attributes: z.array(qualifiedName.extend({ value: z.string() })).readonly() }),
        columns: z
          .array(z.object({ path: z.string(), isResult: z.boolean().describe('It is the result itself.') }))
          .readonly(),
      })
      .describe("The results' outer element, and the columns that the query names."),
  });

export const explanationAnswer = z.object({
  stream: z.string(),
  plan: z.array(z.string()),
  peers: z.array(z.string()),
  sharedWith: z.int().describe('How many subscriptions it would share its pass over the stream with.'),
  route: z.object({
    strategy: z.enum(STRATEGIES),
    reused: z.boolean(),
    choice: z.string(),
    cost: z.number().describe('What it adds, in bytes a second; work is converted.'),
    flows: z
      .array(
        flowAnswer.extend({
          origin: z.enum(['new', 'reused', 'widened']),
          sharedWith: z.int().describe('How many other subscriptions use it.'),
        }),
      )
      .describe('Source first.'),
    within: z.array(flowAnswer).describe('Flows beside the route, from whose items it picks its own.'),
    sharers: z.array(z.string()).describe('The first 1,000 other subscriptions that use any of those flows.'),
    alternatives: z.array(z.object({ description: z.string(), cost: z.number(), obstacle: z.string().optional() })),
  }),
});

export const migrationRequest = z.strictObject({ peer: name, partition: z.int().min(0).optional() });

export const position = z.coerce.number().int().min(0).max(Number.MAX_SAFE_INTEGER);

export const resultsQuery = z.strictObject({
  format: z
    .enum(OUTPUT_FORMATS)
    .optional()
    .describe(
      'By default xml for WXQuery and csv for SQL. Server-sent events are ndjson by default, or xml or csv. fits follows only a stream that has ended; arrow is an IPC stream.',
    ),
  after: position.default(0).describe('How many results to leave out.'),
  follow: z.stringbool().default(false).describe('Stay open until the stream ends.'),
  heartbeat: z.coerce
    .number()
    .min(1)
    .max(3600)
    .optional()
    .describe(
      'For server-sent events: a "heartbeat" event after so many quiet seconds, instead of a comment after 15.',
    ),
});

export type SubscriptionAnswer = z.output<typeof subscriptionAnswer>;
export type ExplanationAnswer = z.output<typeof explanationAnswer>;
