import { createHash, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';
import type { Problem } from '#control';

const PUBLIC_ROUTES = /^\/(?:|monitor\/:file|healthz|openapi\.json|docs(?:\/.*)?)$/;

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** Without a token, any web page that the user opens could otherwise reach a hub on their machine. */
function refuseOtherSites({ headers, hostname, host }: FastifyRequest): Problem | undefined {
  const isLocalName = /(?:^|\.)localhost$/i.test(hostname) || isIP(hostname.replace(/^\[|\]$/g, '')) !== 0;
  if (isLocalName && (headers.origin === undefined || headers.origin === `http://${host}`)) return undefined;
  return {
    status: 403,
    detail: 'A hub without a token answers only requests to localhost, and none from other sites.',
  };
}

/** Why a request may not go on, if it may not. */
export function refuseAccess(request: FastifyRequest, token: string | undefined): Problem | undefined {
  if (PUBLIC_ROUTES.test(request.routeOptions.url ?? '')) return undefined;
  if (token === undefined) return refuseOtherSites(request);
  const [, given = ''] = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '') ?? [];
  return timingSafeEqual(digest(given), digest(token))
    ? undefined
    : { status: 401, detail: 'The hub needs its token, as "Authorization: Bearer TOKEN" or --token.' };
}
