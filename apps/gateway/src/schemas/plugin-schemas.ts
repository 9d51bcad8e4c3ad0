import { z } from 'zod';
import { FIELD_TYPES } from '#plan';
import { LOG_KINDS } from '#sandbox';
import { hiddenViews, privacyQuery, privacyRequest } from './privacy-schemas.js';

const constant = z.union([z.number(), z.string(), z.boolean()]);
const fields = z.array(
  z.object({
    name: z.string(),
    type: z.enum(FIELD_TYPES),
    description: z.string(),
    unit: z.string().optional(),
    list: z.boolean().optional(),
    optional: z.boolean().optional(),
    default: z.union([constant, z.array(constant)]).optional(),
    min: z.number().optional(),
    max: z.number().optional(),
  }),
);

export const publisher = z
  .string()
  .min(1)
  .max(200)
  .default('anonymous')
  .describe("Who publishes it. Unless an admin says so, it is the token's owner.");
export const publishQuery = privacyQuery.extend({ publisher });

export const pluginAnswer = z.object({
  name: z.string(),
  version: z.string(),
  description: z.string(),
  sdk: z.string(),
  hash: z.string(),
  owner: z.string().optional(),
  ...privacyRequest.shape,
  hiddenViews,
  publisher: z.string(),
  publishedAt: z.string(),
  subscriptions: z.int().describe('How many pin this version.'),
  exports: z.array(
    z.object({
      name: z.string(),
      kind: z.enum(['function', 'aggregate', 'operator']),
      description: z.string(),
      aliases: z.array(z.string()),
      pure: z.boolean(),
      splits: z.boolean(),
      clock: z.string().optional(),
      streams: z.array(z.object({ name: z.string(), inputs: fields })),
      parameters: fields,
      outputs: fields,
    }),
  ),
});

export const logAnswer = z.object({
  lines: z.array(
    z.object({
      time: z.string(),
      peer: z.string(),
      owner: z.string().optional(),
      kind: z.enum(LOG_KINDS),
      text: z.string(),
    }),
  ),
});

export type PluginAnswer = z.output<typeof pluginAnswer>;
export type LogAnswer = z.output<typeof logAnswer>;
