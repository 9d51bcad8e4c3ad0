import { z } from 'zod';
import { SENTINELS_MAX } from '#formats';
import { NAME_PATTERN, NAME_RULE } from '#plan';

const PARTITIONS_MAX = 64;
const SENTINEL_CHARACTERS_MAX = 100;

export const name = z.string().regex(NAME_PATTERN, `a name has ${NAME_RULE}`);

const retention = z.strictObject({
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
    timePath: z.string().describe('The path that "lateness" applies to; without it, that of any time window.'),
    lateness: z.number().min(0).describe('How far behind the latest time an item may be.'),
    schema: z.string().describe('A DTD.'),
    missing: z
      .array(z.union([z.number(), z.string().max(SENTINEL_CHARACTERS_MAX)], 'give a number, or a text'))
      .max(SENTINELS_MAX)
      .readonly()
      .describe('Values, such as -999 or "--", that count as missing in the items that are published from now on.'),
    retention: retention.partial(),
  })
  .partial();

export const streamAnswer = streamRequest.extend({
  name,
  partitions: z.int(),
  retention,
  accepted: z.int().describe('Items ever accepted.'),
  stored: z.int().describe('Items that retention has left.'),
  ended: z.boolean(),
  producer: z.string().optional().describe('The subscription whose results it is, if a plan writes it.'),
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
