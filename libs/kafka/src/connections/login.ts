import { hash } from 'node:crypto';
import type { SASLOptions } from 'kafkajs';

export const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'] as const;
const OAUTH_ERRORS = ['invalid_request', 'invalid_client', 'invalid_grant', 'invalid_scope', 'unauthorized_client'];
const TOKEN_TIMEOUT_MS = 5000;
/** How early a token is replaced. kafkajs logs in again ten seconds before a session ends, and needs a new one then. */
const TOKEN_MARGIN_SECONDS = { least: 15, most: 60 };
/** The lifetime that is assumed if the endpoint states none. */
const TOKEN_SECONDS_UNSTATED = 60;
/** A token that brokers refuse is replaced only at this age, so that a login which can never work uses few tokens. */
const REFUSED_TOKEN_MS = 5 * 60_000;

export interface Login {
  readonly mechanism: (typeof MECHANISMS)[number];
  /** For OAuth, `username` and `password` are the client's id and secret. */
  readonly username: string;
  readonly password: string;
  readonly tokenUrl?: string;
  readonly scope?: string;
}

export type Fetch = (
  url: string,
  request: { method?: string; headers: Record<string, string>; body?: string; signal: AbortSignal },
) => Promise<Response>;

interface Token {
  readonly value: string;
  readonly issuedMs: number;
  staleMs: number;
}

/** Requests a token by OAuth 2's client credentials grant. */
async function requestToken({ username, password, tokenUrl = '', scope }: Login, send: Fetch): Promise<Token> {
  const credentials = Buffer.from(`${encodeURIComponent(username)}:${encodeURIComponent(password)}`);
  const response = await send(tokenUrl, {
    method: 'POST',
    headers: {
      authorization: `Basic ${credentials.toString('base64')}`,
      'content-type': 'application/x-www-form-urlencoded',
    },
    body: String(new URLSearchParams({ grant_type: 'client_credentials', ...(scope !== undefined && { scope }) })),
    signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS),
  });
  const answer = (await response.json().catch(() => null)) as Record<string, unknown> | null;
  // The error names only OAuth's standard codes, since other text from the endpoint might repeat the secret.
  const code = OAUTH_ERRORS.find((own) => own === answer?.error);
  if (!response.ok) throw new Error(`the token endpoint answered ${response.status}${code ? ` (${code})` : ''}`);
  if (typeof answer?.access_token !== 'string') throw new Error("the token endpoint's answer has no access_token");
  const seconds = Number(answer.expires_in) || TOKEN_SECONDS_UNSTATED;
  const margin = Math.min(TOKEN_MARGIN_SECONDS.most, Math.max(TOKEN_MARGIN_SECONDS.least, seconds / 4));
  const nowMs = Date.now();
  return { value: answer.access_token, issuedMs: nowMs, staleMs: nowMs + (seconds - margin) * 1000 };
}

/** The tokens by `keyOf` their login. They outlast connections and sources, since a provider may pay for each one. */
const tokens = new Map<string, Token>();
const tokenRequests = new Map<string, Promise<Token>>();

function keyOf({ tokenUrl, username, password, scope }: Login): string {
  return hash('sha256', JSON.stringify([tokenUrl, username, password, scope]));
}

async function tokenFor(login: Login, send: Fetch): Promise<Token> {
  for (const [key, { staleMs }] of tokens) if (Date.now() >= staleMs) tokens.delete(key);
  const key = keyOf(login);
  const known = tokens.get(key) ?? tokenRequests.get(key);
  if (known) return known;
  const request = requestToken(login, send);
  tokenRequests.set(key, request);
  try {
    const token = await request;
    tokens.set(key, token);
    return token;
  } finally {
    tokenRequests.delete(key);
  }
}

/** Reports that a login has failed. A token that a broker has refused may be revoked, so it is replaced early. */
export function noteFailure(login: Login, error: unknown): void {
  const token = tokens.get(keyOf(login));
  if (token && (error as Error).name === 'KafkaJSSASLAuthenticationError')
    token.staleMs = Math.min(token.staleMs, token.issuedMs + REFUSED_TOKEN_MS);
}

/** The SASL options for a login. All connections with the same OAuth login share a token until it nearly expires. */
export function saslOf(login: Login, send: Fetch = fetch): SASLOptions {
  const { mechanism, username, password } = login;
  if (mechanism !== 'oauthbearer') return { mechanism, username, password };
  return { mechanism, oauthBearerProvider: () => tokenFor(login, send) };
}
