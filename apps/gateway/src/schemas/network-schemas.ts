import { z } from 'zod';

const traffic = z.object({ items: z.number(), bytes: z.number() });
const metered = {
  measured: traffic.describe('In a second, over the last ten.'),
  carried: traffic.describe('Since the optimizer took the lead.'),
};

export const linkRequest = z.strictObject({
  bandwidth: z.number().positive().nullable().default(null).describe('Bytes a second; null for no limit.'),
});

export const peerRequest = z.strictObject({
  capacity: z
    .number()
    .positive()
    .nullable()
    .describe('The cores that subscriptions may be expected to take; null for no limit.'),
});

export const flowAnswer = z.object({
  id: z.string(),
  stream: z.string(),
  from: z.string(),
  to: z.string(),
  operator: z.enum(['forward', 'sieve', 'aggregate', 'query']),
  content: z.string(),
  estimated: traffic.describe('In a second.'),
  ...metered,
});

export const peerAnswer = z.object({
  id: z.string(),
  labels: z.array(z.string()).readonly(),
  state: z.enum(['up', 'draining', 'lost']),
  load: z.number().describe('The share of its time that it is busy.'),
  residentBytes: z.int().optional().describe('For admins, the memory of its process, without mapped files.'),
  ...peerRequest.shape,
  estimatedLoad: z.number().describe('In cores.'),
  cpuMs: z.number().describe('Spent on queries and flows since the optimizer took the lead.'),
  brokers: z.string().optional().describe('Its own, if it has any.'),
});

export const linkAnswer = z.object({
  from: z.string(),
  to: z.string(),
  ...linkRequest.shape,
  estimatedBytes: z.number().describe('In a second.'),
  ...metered,
});

export const networkAnswer = z.object({
  peers: z.array(peerAnswer).readonly(),
  links: z.array(linkAnswer).readonly(),
  pipelines: z.array(
    z.object({
      id: z.string(),
      stream: z.string(),
      partition: z.int().nullable().describe("Null for the one that merges the partitions' results."),
      peer: z.string().nullable(),
      generation: z.int().describe('Grows with each hand-over.'),
      running: z.boolean(),
      subscriptions: z.int(),
      flows: z.int().describe('How many it writes.'),
      starting: z.int().describe("Subscriptions and flows' segments that it has not yet taken up."),
      unfinished: z.int().describe('Those that have not ended.'),
      itemsRead: z.int().describe('Since its last hand-over.'),
      lag: z.int().describe('How many items its slowest subscription is behind.'),
    }),
  ),
  moves: z.record(z.string(), z.int()).describe('Hand-overs by their reason, since the optimizer took the lead.'),
});

export type NetworkAnswer = z.output<typeof networkAnswer>;
export type FlowAnswer = z.output<typeof flowAnswer>;
