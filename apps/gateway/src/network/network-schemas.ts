import { z } from 'zod';

export const networkAnswer = z.object({
  peers: z
    .array(
      z.object({
        id: z.string(),
        labels: z.array(z.string()).readonly(),
        state: z.enum(['up', 'draining', 'lost']),
        load: z.number().describe('The share of its time that it is busy.'),
      }),
    )
    .readonly(),
  pipelines: z.array(
    z.object({
      id: z.string(),
      stream: z.string(),
      partition: z.int().nullable().describe("Null for the one that merges the partitions' results."),
      peer: z.string().nullable(),
      generation: z.int().describe('Grows with each hand-over.'),
      running: z.boolean(),
      subscriptions: z.int(),
      itemsRead: z.int().describe('Since its last hand-over.'),
      lag: z.int().describe('How many items its slowest subscription is behind.'),
    }),
  ),
  moves: z.record(z.string(), z.int()).describe('Hand-overs by their reason, since the optimizer took the lead.'),
});

export type NetworkAnswer = z.output<typeof networkAnswer>;
