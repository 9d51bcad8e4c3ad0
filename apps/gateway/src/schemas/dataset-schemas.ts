import { z } from 'zod';
import { REGION_TYPES } from '#plan';
import { hiddenViews, privacyQuery, privacyRequest } from './privacy-schemas.js';

export const uploadQuery = privacyQuery.extend({
  filename: z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe('What errors call the body. Without a known Content-Type, its extension tells the format.'),
});

const common = z.object({
  name: z.string(),
  owner: z.string().optional(),
  ...privacyRequest.shape,
  hiddenViews,
  version: z.int(),
  uploadedAt: z.iso.datetime(),
  bytes: z.int(),
  versions: z.array(z.int()).describe('Those that are still stored. A query can name one as NAME@VERSION.'),
  subscriptions: z.int(),
  inForce: z.boolean().describe('No subscription will match another item against an earlier version.'),
  warnings: z.array(z.string()).optional(),
});

export const catalogAnswer = common.extend({ rows: z.int(), columns: z.array(z.string()) });

export const regionAnswer = common.extend({
  type: z.enum(REGION_TYPES),
  squareDegrees: z.number().describe('Of a probability map, the area of its 90% credible region.'),
});

export type CatalogAnswer = z.output<typeof catalogAnswer>;
export type RegionAnswer = z.output<typeof regionAnswer>;
