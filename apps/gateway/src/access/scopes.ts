import { createParamDecorator, SetMetadata, type CanActivate, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { requireScope, type TokenScope } from '#control';

const KEY = 'scopes';

/** Gives a handler its `Caller`. */
export const Who = createParamDecorator(
  (_, context: ExecutionContext) => context.switchToHttp().getRequest<FastifyRequest>().caller,
);

/** Lets in a caller who has any one of the scopes. Access to single resources is checked where those are known. */
export function Needs(scopes: readonly TokenScope[]): MethodDecorator {
  return SetMetadata(KEY, scopes);
}

/** Enforces `Needs`. A route that needs a token but declares no scopes is only for admins. */
export class ScopeGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { caller } = context.switchToHttp().getRequest<FastifyRequest>();
    const scopes = Reflect.getMetadata(KEY, context.getHandler()) as readonly TokenScope[] | undefined;
    if (caller) requireScope(caller, ...(scopes ?? ['admin']));
    return true;
  }
}
