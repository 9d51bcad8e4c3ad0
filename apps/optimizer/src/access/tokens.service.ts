import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { hasExpired, isAdmin, Refusal } from '#control';
import type { Grant, Grants, ListPage, PageRequest, TokenInfo } from '#control';
import { pageOf } from '../common/index.js';
import { Metastore, restartConnectors, TokenRow, type Snapshot } from '../store/index.js';
import { EnforcementService, sourcesChanged } from './enforcement.service.js';
import { UsageService } from './metering/usage.service.js';
import { grantsOf } from './rules/grants.js';

/** The limit on valid tokens, all of which each gateway holds in memory. */
const TOKENS_MAX = 5000;

function findToken(id: string, { tokens }: Snapshot): TokenRow {
  const row = tokens.find((own) => own.id === id);
  // The user may have given a token in place of its id, so the message does not repeat it.
  if (!row) throw new Refusal(404, 'There is no token with this id. "starglobe token list" shows the ids.');
  return row;
}

/** Keeps the tokens. A revoked or expired one stays on record, so a hub that has had a token never opens again. */
@Injectable()
export class TokensService implements OnApplicationBootstrap {
  constructor(
    private readonly metastore: Metastore,
    private readonly enforcement: EnforcementService,
    private readonly usage: UsageService,
  ) {}

  /** Runs before any peer gets its orders, so that nothing runs on a token that expired while the hub was down. */
  onApplicationBootstrap(): Promise<void> {
    return this.expire();
  }

  async add(definition: Grant): Promise<TokenInfo> {
    const { id, owner } = definition;
    await this.metastore.exclusively(async (snapshot) => {
      if (snapshot.tokens.some((row) => row.id === id)) return;
      const grants = grantsOf(snapshot);
      if (grants.length >= TOKENS_MAX) throw new Refusal(409, `The hub has its limit of ${TOKENS_MAX} tokens.`);
      // An owner's tokens share their subscriptions, and an admin's subscriptions may read any stream.
      if (grants.some((other) => other.owner === owner && isAdmin(other) !== isAdmin(definition)))
        throw new Refusal(
          409,
          `An owner's tokens are either all admins' or none is. Use another name than "${owner}".`,
        );
      await this.#save([{ id, definition, createdAt: new Date(), revokedAt: null, isExpired: false }], snapshot);
    });
    return this.get(id);
  }

  async revoke(id: string): Promise<TokenInfo> {
    await this.enforcement.change(async (snapshot) => {
      const row = findToken(id, snapshot);
      if (!row.revokedAt) await this.#save([{ ...row, revokedAt: new Date() }], snapshot);
    });
    return this.get(id);
  }

  /** Marks the tokens that have expired, which pauses what ran on them. */
  async expire(): Promise<void> {
    if (!grantsOf(await this.metastore.snapshot()).some(hasExpired)) return;
    await this.metastore.exclusively((snapshot) => {
      const due = grantsOf(snapshot).filter(hasExpired);
      const expired = due.map(({ id }) => ({ ...findToken(id, snapshot), isExpired: true }));
      return this.#save(expired, snapshot);
    });
  }

  async get(id: string): Promise<TokenInfo> {
    const snapshot = await this.metastore.snapshot();
    return this.#infoOf(findToken(id, snapshot), snapshot);
  }

  async list(page: PageRequest): Promise<ListPage<TokenInfo>> {
    const snapshot = await this.metastore.snapshot();
    const byId = new Map(snapshot.tokens.map((row) => [row.id, row]));
    return pageOf(byId, page, (row) => this.#infoOf(row, snapshot));
  }

  async grants(known: string | undefined): Promise<Grants> {
    const snapshot = await this.metastore.snapshot();
    const { tokens } = snapshot;
    const grants = grantsOf(snapshot);
    // Tokens are only ever added and ended, so these two counts tell all states apart.
    const revision = `${this.metastore.term}/${tokens.length}/${grants.length}`;
    return { revision, isOpen: tokens.length === 0, grants: known === revision ? undefined : grants };
  }

  #infoOf({ id, definition, createdAt, revokedAt }: TokenRow, snapshot: Snapshot): TokenInfo {
    const { owner, scopes, quotas, note, expiresAt } = definition;
    const times = { createdAt: createdAt.toISOString(), expiresAt, revokedAt: revokedAt?.toISOString() };
    return { id, owner, scopes, quotas, note, ...times, usage: this.usage.of(owner, snapshot) };
  }

  #save(rows: TokenRow[], snapshot: Snapshot): Promise<void> {
    const tokens = [...snapshot.tokens.filter(({ id }) => rows.every((row) => row.id !== id)), ...rows];
    return this.metastore.change(
      async (manager) => {
        await manager.save(TokenRow, rows);
        await restartConnectors(manager, sourcesChanged(snapshot, { ...snapshot, tokens }));
      },
      { tokens },
    );
  }
}
