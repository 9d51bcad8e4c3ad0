import { createParamDecorator } from '@nestjs/common';
import type { FastifyReply } from 'fastify';

/** Returns a signal that is aborted when the response closes, for example because the client has left. */
export function whenClientLeft({ raw: response }: FastifyReply): AbortSignal {
  if (response.destroyed) return AbortSignal.abort();
  const left = new AbortController();
  response.once('close', () => left.abort());
  return left.signal;
}

/** Gives a route the signal of `whenClientLeft`. */
export const ClientLeft = createParamDecorator((_, context) => whenClientLeft(context.switchToHttp().getResponse()));
