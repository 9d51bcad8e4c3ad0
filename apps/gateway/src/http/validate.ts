import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { suggest } from '#common';
import { Refusal } from '#control';
import { MEGABYTE } from '#formats';
import { readAll } from './read-all.js';

const TEXT_BYTES_MAX = 4 * MEGABYTE;
/** The most values in a JSON body. Each may become a validation issue, which takes far more memory than the value. */
const JSON_VALUES_MAX = 50_000;

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  after: z.string().optional().describe('The "next" of the page before.'),
});

function membersAt(schema: unknown, path: readonly PropertyKey[]): string[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return membersAt(schema.unwrap(), path);
  if (!(schema instanceof z.ZodObject)) return [];
  return path.length === 0 ? Object.keys(schema.shape) : membersAt(schema.shape[String(path[0])], path.slice(1));
}

export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  const place = issue.path.length === 0 ? '' : `"${issue.path.join('.')}": `;
  if (issue.code !== 'unrecognized_keys') throw new Refusal(400, `${place}${issue.message}.`);
  const known = membersAt(schema, issue.path);
  throw new Refusal(400, `${place}"${issue.keys[0]}" is not known here.${suggest(issue.keys[0], known)}`);
}

/** Returns the body's chunks. The connection stays open if the reader stops early, so that a refusal can be sent. */
export function bodyOf({ raw }: FastifyRequest): AsyncIterable<Buffer> {
  return raw.iterator({ destroyOnReturn: false });
}

export async function readText(request: FastifyRequest): Promise<string> {
  const bytes = await readAll(bodyOf(request), TEXT_BYTES_MAX, 'This body');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Refusal(400, 'The body is not UTF-8.');
  }
}

function requireFewValues(body: unknown): unknown {
  const values = [body];
  for (const value of values) {
    const members: unknown[] = typeof value === 'object' && value !== null ? Object.values(value) : [];
    if (values.length + members.length > JSON_VALUES_MAX)
      throw new Refusal(413, `This body can have at most ${JSON_VALUES_MAX} values.`);
    values.push(...members);
  }
  return body;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() || '{}');
  } catch (error) {
    throw new Refusal(400, `The body is not JSON: ${(error as Error).message}.`);
  }
}

/** Reads and validates a JSON body. An empty body stands for `{}`. */
export async function readJson<Schema extends z.ZodType>(
  schema: Schema,
  request: FastifyRequest,
): Promise<z.output<Schema>> {
  return validate(schema, requireFewValues(parseJson(await readText(request))));
}
