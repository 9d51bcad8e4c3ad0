import { createParamDecorator } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import type { By, Caller } from '#control';
import { validate } from '../http/validate.js';
import { position } from '../schemas/subscription-schemas.js';

/** Names one delivery, and the caller who asks about it. */
export type DeliveryRef = By<{ subscription: string; number: number }>;

/** Gives a handler the delivery that its path names by `:id` and `:number`. */
export const DeliveryParam = createParamDecorator((_, context): DeliveryRef => {
  const { caller, params } = context.switchToHttp().getRequest<FastifyRequest<{ Params: Record<string, string> }>>();
  return { caller: caller as Caller, subscription: params.id, number: validate(position, params.number) };
});
