import { z } from 'zod';
import { SENTINELS_MAX } from '#formats';
import {
  COLUMN_LIMITS,
  COLUMN_TYPES,
  EVENT_KINDS,
  IDLE_SECONDS_DEFAULT,
  LATE_POLICIES,
  NAME_PATTERN,
  NAME_RULE,
  STREAM_NAME_PATTERN,
  STREAM_NAME_RULE,
  type ColumnSpec,
} from '#plan';
import { hiddenViews, ownerName, privacyRequest } from './privacy-schemas.js';

const PARTITIONS_MAX = 64;
const SENTINEL_CHARACTERS_MAX = 100;
const IDLE_SECONDS_MAX = 86_400;

export const name = z.string().regex(NAME_PATTERN, `a name has ${NAME_RULE}`);

export const streamName = z.string().regex(STREAM_NAME_PATTERN, `a name has ${STREAM_NAME_RULE}`);

/** Builds a schema for each level of columns. A recursive one would have no bound, and need references in OpenAPI. */
function columnsAt(depth: number): z.ZodType<readonly ColumnSpec[]> {
  if (depth > COLUMN_LIMITS.nesting) return z.never(`columns nest at most ${COLUMN_LIMITS.nesting} levels deep`);
  const label = z.string().max(COLUMN_LIMITS.nameCharacters);
  return z.array(
    z.strictObject({
      name: label.min(1).describe('"@name" is an attribute, and "#text" the text beside the attributes of a record.'),
      type: z.enum(COLUMN_TYPES),
      columns: z
        .unknown()
        .meta({ type: 'array', items: { type: 'object' }, description: "A record's own, each like this one." })
        .pipe(columnsAt(depth + 1))
        .optional(),
      list: z.boolean().optional(),
      required: z.boolean().optional(),
      hex: z.boolean().optional().describe('A blob is published in hexadecimal, not in base64.'),
      unit: label.optional(),
      ucd: label.optional(),
    }),
  );
}

export const retention = z.strictObject({
  seconds: z
    .int()
    .min(1)
    .max(2 ** 40),
  bytes: z.int().min(1).describe('For each partition.'),
});

export const streamRequest = z
  .strictObject({
    peer: name.describe('Where its queries run, if they can.'),
    partitions: z.int().min(1).max(PARTITIONS_MAX),
    key: z.string().describe("The path whose value decides an item's partition."),
    timePath: z.string().describe('Where an item has its time. Without it, "lateness" applies to any time window.'),
    endPath: z.string().describe('Where an event that lasts has its end.'),
    tolerance: z.number().min(0).describe('How far apart two times may be in an implicit join.'),
    events: z
      .enum(EVENT_KINDS)
      .describe('A snapshot (the default) is true at its time; an interval holds until the next.'),
    idleSeconds: z
      .number()
      .min(0)
      .max(IDLE_SECONDS_MAX)
      .describe(`How long a join waits for the stream to say more; by default, ${IDLE_SECONDS_DEFAULT}.`),
    lateness: z.number().min(0).describe('How far behind the latest time an item may be.'),
    late: z
      .enum(LATE_POLICIES)
      .describe('Whether an item corrects a time window that has closed (the default), or is dropped.'),
    schema: z.string().describe('A DTD, or an XML Schema document, which makes it a typed stream.'),
    columns: columnsAt(1).describe('The fields of a typed stream, instead of a schema.'),
    missing: z
      .array(z.union([z.number(), z.string().max(SENTINEL_CHARACTERS_MAX)], 'give a number, or a text'))
      .max(SENTINELS_MAX)
      .readonly()
      .describe('Values, such as -999 or "--", that count as missing in the items that are published from now on.'),
    retention: retention.partial(),
    owner: ownerName.describe('By default, that of the token that makes it. Only an admin can change it.'),
    ...privacyRequest.shape,
  })
  .partial();

export const streamAnswer = streamRequest.extend({
  name: streamName,
  partitions: z.int(),
  retention,
  accepted: z.int().describe('Items ever accepted.'),
  stored: z.int().describe('Items that retention has left.'),
  ended: z.boolean(),
  producer: z.string().optional().describe('The subscription whose results it is, if it is not published.'),
  eventType: z.string().optional().describe('The event type of the rule that writes it.'),
  hiddenViews,
});

export const acceptedAnswer = z.object({ accepted: z.int(), warnings: z.array(z.string()).optional() });

export const statisticsQuery = z.strictObject({
  rate: z.coerce
    .number({ error: 'give the items a second, as in ?rate=500' })
    .positive()
    .describe('The items a second that are expected.'),
  batch: z.coerce
    .number()
    .min(1)
    .optional()
    .describe("How many items a request will bring; by default, a tenth of a second's."),
  live: z.stringbool().default(true).describe('Whether samples of the live stream may replace these statistics.'),
});

export const statisticsAnswer = z.object({
  itemsPerSecond: z.number(),
  bytesPerItem: z.number(),
  itemsSeen: z.int().describe('How many items they were drawn from.'),
  live: z.boolean(),
  histograms: z.array(
    z.object({
      path: z.string(),
      bounds: z.array(z.number()).describe('Equally many values lie between any two neighbours.'),
    }),
  ),
});

export const descriptionAnswer = z.object({
  items: z.int(),
  itemPaths: z.array(z.string()),
  paths: z.array(
    z.object({
      path: z.string(),
      type: z.string().optional(),
      unit: z.string().optional(),
      ucd: z.string().optional(),
      repeated: z.boolean(),
      present: z.int(),
      samples: z.array(z.string()),
    }),
  ),
});

export type StreamAnswer = z.output<typeof streamAnswer>;
export type DescriptionAnswer = z.output<typeof descriptionAnswer>;
