import { applyDecorators, HttpCode, UseGuards, type CanActivate } from '@nestjs/common';
import {
  ApiBearerAuth,
  ApiBody,
  ApiHeaders,
  ApiOperation,
  ApiQuery,
  ApiResponse,
  type SchemaObject,
} from '@nestjs/swagger';
import { z } from 'zod';
import { Refusal, type TokenScope } from '#control';
import { Needs } from '../access/scopes.js';

const problem = z.object({
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  line: z.int().optional(),
  column: z.int().optional(),
  member: z.string().optional().describe('The member of the body that line and column are in.'),
  oldest: z.int().optional().describe('For results that have expired, the least "after" that works.'),
});

interface Route {
  readonly status?: number;
  /** The descriptions of optional request headers, by name. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly query?: z.ZodObject<Record<string, z.ZodType>>;
  readonly body?: z.ZodType;
  readonly answer?: z.ZodType;
}

/** Refuses query parameters, so that a setting such as `?private=true` is not ignored as if it had been followed. */
const settingsInBody: CanActivate = {
  canActivate(context) {
    const { query } = context.switchToHttp().getRequest<{ query: object }>();
    const name = Object.keys(query).at(0);
    if (name === undefined) return true;
    throw new Refusal(400, `"${name}" is in the address, but this route takes its settings in the body, as JSON.`);
  },
};

function schemaOf(type: z.ZodType): SchemaObject {
  return z.toJSONSchema(type, { target: 'openapi-3.0', io: 'input' }) as SchemaObject;
}

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), next: z.string().optional() });
}

/** Describes a route in OpenAPI by the same scopes and schemas that check its requests and type its answers. */
export function Documented(
  summary: string,
  scopes: readonly TokenScope[],
  { status = 200, headers = {}, query, body, answer }: Route = {},
): MethodDecorator {
  return applyDecorators(
    HttpCode(status),
    Needs(scopes),
    ...(body && !query ? [UseGuards(settingsInBody)] : []),
    ApiOperation({
      summary,
      description: scopes.length > 0 ? `Needs the scope ${scopes.join(' or ')}.` : 'Needs no token.',
    }),
    ...(scopes.length > 0 ? [ApiBearerAuth()] : []),
    ...Object.entries(query?.shape ?? {}).map(([name, type]) =>
      ApiQuery({ name, required: false, schema: schemaOf(type) }),
    ),
    ApiHeaders(Object.entries(headers).map(([name, description]) => ({ name, description, required: false }))),
    ...(body ? [ApiBody({ schema: schemaOf(body) })] : []),
    ApiResponse({ status, description: 'Done.', schema: answer && schemaOf(answer) }),
    ApiResponse({
      status: 'default',
      description: 'Refused.',
      content: { 'application/problem+json': { schema: schemaOf(problem) } },
    }),
  );
}
