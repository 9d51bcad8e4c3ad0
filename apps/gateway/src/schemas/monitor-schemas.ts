import { z } from 'zod';
import { SUBSCRIPTION_STATES } from '#control';
import { linkAnswer, peerAnswer } from './network-schemas.js';
import { streamAnswer } from './stream-schemas.js';

const demands = z.object({
  bytes: z.number().describe('In a second, over all links.'),
  cores: z.number().describe('Over all peers.'),
});

export const overviewAnswer = z.object({
  time: z.iso.datetime(),
  peers: z.array(peerAnswer.extend({ conventionalLoad: z.number().describe('In cores; an estimate.') })),
  links: z.array(linkAnswer.extend({ conventionalBytes: z.number().describe('In a second; an estimate.') })),
  streams: z
    .array(streamAnswer.pick({ name: true, peer: true, accepted: true, ended: true, producer: true }))
    .describe('The first 200.'),
  subscriptions: z
    .array(
      z.object({
        id: z.string(),
        number: z.int().describe('A short name for people. Another optimizer numbers them anew.'),
        title: z.string().describe('Its name; without one, that of its results or its stream.'),
        summary: z.string().describe('The start of its first comment, or of its plan.'),
        stream: z.string(),
        peer: z.string().describe('Where its results are stored.'),
        state: z.enum(SUBSCRIPTION_STATES),
        reused: z.boolean(),
      }),
    )
    .readonly()
    .describe('At most the newest 2,000.'),
  rejections: z
    .array(
      z.object({
        number: z.int(),
        time: z.iso.datetime(),
        peer: z.string().optional(),
        query: z.string().describe('Its first 1,000 characters.'),
        reason: z.string(),
      }),
    )
    .readonly()
    .describe('The last 25 subscriptions that were refused with 409.'),
  counts: z.object({
    installed: z.int(),
    reused: z.int().describe('Of the installed ones.'),
    rejected: z.int().describe('Since the optimizer took the lead.'),
  }),
  savings: z
    .object({ planned: demands, conventional: demands })
    .describe('Estimates of what the subscriptions take, and of what they would under the conventional strategy.'),
});

export type OverviewAnswer = z.output<typeof overviewAnswer>;

const ra = z.coerce.number().min(-360).max(720);
const dec = z.coerce.number().min(-90).max(90);

export const footprintQuery = z.strictObject({
  raFrom: ra.default(0).describe('With the other three, the part of the sky on which regions are sampled.'),
  raTo: ra.default(360),
  decFrom: dec.default(-90),
  decTo: dec.default(90),
});

export const footprintAnswer = z.object({
  cones: z.array(z.object({ ra: z.number(), dec: z.number(), radius: z.number() })),
  boxes: z.array(
    z.object({
      raFrom: z.number(),
      raTo: z.number().describe('If it is the smaller, the box lies across 0.'),
      decFrom: z.number(),
      decTo: z.number(),
    }),
  ),
  polygons: z.array(z.array(z.object({ ra: z.number(), dec: z.number() }))),
  regions: z.array(
    z.object({
      name: z.string(),
      level: z.number().optional().describe('Of a probability map, the credible level that is shown.'),
      rows: z
        .array(z.string())
        .describe(
          'From decFrom to decTo. Each has a digit for each cell from raFrom to raTo, 1 if its centre is inside.',
        ),
    }),
  ),
});

export type FootprintAnswer = z.output<typeof footprintAnswer>;
