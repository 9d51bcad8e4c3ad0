import { z } from 'zod';
import { CONNECTOR_STATES } from '#control';

const YEAR_SECONDS = 366 * 86_400;

export const httpUrl = z.url({ protocol: /^https?$/, error: 'give an http(s) address' }).max(2000);

export const itemPath = z.string().min(1).max(1000);

export const seconds = z.number().positive().max(YEAR_SECONDS);

export const once = z
  .strictObject({ key: itemPath.describe('A path, such as @ivorn.'), seconds })
  .describe('Of those with one value at the key, only the first in each so many seconds passes.');

/** Joins the requests for all the kinds of a source or a delivery, which are given by their types. */
export function anyKindOf<Kinds extends Record<string, z.ZodObject>>(
  noun: string,
  kinds: Kinds,
): z.ZodDiscriminatedUnion<Kinds[keyof Kinds][], 'type'> {
  const [first, ...others] = Object.values(kinds) as Kinds[keyof Kinds][];
  const types = Object.keys(kinds);
  const error = `a ${noun} has the type ${types.slice(0, -1).join(', ')} or ${types.at(-1)}`;
  return z.discriminatedUnion('type', [first, ...others], { error });
}

/** The members that the answers about sources and about deliveries have in common. */
export const connectorStatus = {
  state: z.enum(CONNECTOR_STATES),
  reason: z.string().optional().describe('Why it has stalled, or why the hub has paused it.'),
  runsOn: z.string().optional().describe('The peer that runs it.'),
  repeats: z.int().describe('Dropped by "once".'),
  warnings: z.array(z.string()).readonly(),
};

export function timeOf(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
