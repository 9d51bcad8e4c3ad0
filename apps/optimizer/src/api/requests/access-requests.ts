import { Injectable } from '@nestjs/common';
import type { OptimizerApi } from '#control';
import { AuditService, TokensService, UsageService } from '../../access/index.js';

/** Answers the requests about tokens, consumption and the audit log. */
@Injectable()
export class AccessRequests {
  constructor(
    private readonly tokens: TokensService,
    private readonly usage: UsageService,
    private readonly audit: AuditService,
  ) {}

  readonly api = {
    addToken: ({ grant }) => this.tokens.add(grant),
    getToken: ({ id }) => this.tokens.get(id),
    listTokens: (page) => this.tokens.list(page),
    revokeToken: ({ id }) => this.tokens.revoke(id),
    grants: ({ revision }) => this.tokens.grants(revision),
    listConsumption: ({ caller }) => this.usage.list(caller),
    listAudit: (request) => this.audit.list(request),
  } satisfies Partial<OptimizerApi>;
}
