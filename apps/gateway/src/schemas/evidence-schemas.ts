import { z } from 'zod';
import { streamName } from './stream-schemas.js';
import { EVIDENCE_LIMITS } from '../limits/evidence-limits.js';

const JSON_TEXT = 'Each is the text of a line of ndjson, so that no parser rounds its ids.';

const queryChoice = z.strictObject({
  query: z.string().optional().describe('WXQuery or SQL.'),
  subscription: z.string().optional().describe('Instead of "query", the id of the subscription that has it.'),
});

export const backtestRequest = queryChoice.extend({
  items: z
    .int()
    .min(1)
    .max(EVIDENCE_LIMITS.items)
    .optional()
    .describe(
      `How many of each stream's newest items. By default ${EVIDENCE_LIMITS.defaultItems}, but as many as it may read if the query aggregates, joins or has a plugin's operator with state.`,
    ),
  sample: z.int().min(0).max(EVIDENCE_LIMITS.sampleResults).default(10).describe('How many results to show.'),
});

export const backtestAnswer = z.object({
  stream: z.string(),
  seen: z.int().describe('Items read, of the first stream.'),
  skipped: z.int().describe("Stored items that were older than those it chose, in all the query's streams."),
  emitted: z.int().describe('Results.'),
  passRate: z.number().nullable().describe('Results for each item seen; null if none was.'),
  rejected: z.int().describe('Items that were left out, or of which a value was; the warnings say how.'),
  complete: z.boolean().describe('It has read every stored item, and given all their results.'),
  warnings: z.array(z.string()),
  sample: z.array(z.string()).describe(`The first results. ${JSON_TEXT}`),
});

export const whyRequest = queryChoice.extend({
  item: z.int().min(1).optional().describe('Its position, from 1, as warnings give it. By default the newest.'),
  where: z.string().optional().describe('Instead of "item", a condition in WXQuery; the newest item that meets it.'),
  stream: streamName.optional().describe("Which of the query's streams has the item; by default the first."),
  partition: z.int().min(0).optional(),
});

const condition = z.object({
  depth: z.int().describe('0 for a condition of the query. Its parts follow it, each one deeper.'),
  text: z.string().describe("In WXQuery's notation."),
  holds: z.boolean(),
  operands: z
    .array(
      z.object({
        text: z.string(),
        values: z.array(z.string()).readonly().describe('The first ten. A missing value is not among them.'),
        count: z.int().describe('How many it has.'),
      }),
    )
    .readonly(),
});

export const whyAnswer = z.object({
  stream: z.string(),
  partition: z.int(),
  item: z.int(),
  content: z.string().optional().describe('The item, as the text of a line of ndjson, unless it is too large.'),
  passed: z.boolean().describe('All conditions of depth 0 hold.'),
  conditions: z.array(condition),
  next: z.string().optional().describe('The window, join or operator that a passing item goes on to.'),
  results: z.array(z.string()).describe(`Its first results, unless there is a "next". ${JSON_TEXT}`),
  warnings: z.array(z.string()),
});

export type QueryMembers = z.output<typeof queryChoice>;
export type BacktestRequest = z.output<typeof backtestRequest>;
export type BacktestAnswer = z.output<typeof backtestAnswer>;
export type WhyRequest = z.output<typeof whyRequest>;
export type WhyAnswer = z.output<typeof whyAnswer>;
