import { Refusal, type SubscriptionRequest } from '#control';
import { STREAM_NAME_PATTERN, STREAM_NAME_RULE } from '#plan';
import { isSql, meaningsOf, parseStatements } from '#query';
import { checkMember } from '../../common/index.js';
import type { Snapshot } from '../../store/index.js';

/** The stream that a statement's name means. If there is no such stream, it is the name as it is written. */
export function resolveName({ name, isQuoted }: { name: string; isQuoted: boolean }, { streams }: Snapshot): string {
  const spellings = meaningsOf({ text: name, isQuoted }, [...streams.keys()], (other) => other).sort();
  if (spellings.length > 1)
    throw new Refusal(
      400,
      `${name} could be ${spellings.map((other) => `"${other}"`).join(' or ')}. Write one, in quotes.`,
    );
  return spellings.at(0) ?? name;
}

/** Gives a request the name that its CREATE VIEW or CREATE RULE has. */
export function withNaming(
  request: SubscriptionRequest,
  snapshot: Snapshot,
): { request: SubscriptionRequest; eventType?: string } {
  const mayCreate = isSql(request.query) && /\bcreate\b/i.test(request.query);
  const statement = mayCreate ? checkMember('query', () => parseStatements(request.query)).at(0) : undefined;
  if (statement?.kind !== 'create') return { request };
  const replace = statement.replace || request.replace;
  const name = replace ? resolveName(statement, snapshot) : statement.name;
  if (!STREAM_NAME_PATTERN.test(name))
    throw new Refusal(400, `A name has ${STREAM_NAME_RULE}.`, { ...statement.at, member: 'query' });
  if (request.name !== undefined && request.name !== name)
    throw new Refusal(
      400,
      `The query calls its results "${name}", and the request "${request.name}". Leave "name" out.`,
    );
  return { request: { ...request, name, replace }, eventType: statement.eventType };
}
