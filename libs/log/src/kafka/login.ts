import type { SASLOptions } from 'kafkajs';

export const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'] as const;
const OAUTH_ERRORS = ['invalid_request', 'invalid_client', 'invalid_grant', 'invalid_scope', 'unauthorized_client'];
const TOKEN_TIMEOUT_MS = 5000;
/** kafkajs logs in again ten seconds before a session ends, and must get a new token then. */
const TOKEN_MARGIN_SECONDS = 60;

export interface Login {
  readonly mechanism: (typeof MECHANISMS)[number];
  /** For OAuth, the client's id and secret. */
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
  readonly staleMs: number;
}

/** OAuth 2's client credentials grant. */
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
  // Only OAuth's own codes, since other text might repeat the secret.
  const code = OAUTH_ERRORS.find((own) => own === answer?.error);
  if (!response.ok) throw new Error(`the token endpoint answered ${response.status}${code ? ` (${code})` : ''}`);
  if (typeof answer?.access_token !== 'string') throw new Error("the token endpoint's answer has no access_token");
  const seconds = Number(answer.expires_in) || 0;
  return { value: answer.access_token, staleMs: Date.now() + (seconds - TOKEN_MARGIN_SECONDS) * 1000 };
}

/** Connections that use the same result share a token, until that is about to expire. */
export function saslOf(login: Login, send: Fetch = fetch): SASLOptions {
  const { mechanism, username, password } = login;
  if (mechanism !== 'oauthbearer') return { mechanism, username, password };
  let token: Token | undefined;
  return {
    mechanism,
    oauthBearerProvider: async () =>
      token && Date.now() < token.staleMs ? token : (token = await requestToken(login, send)),
  };
}
