import { randomBytes } from 'node:crypto';
import { Controller, Delete, Get, Header, Param, Post, Query, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import {
  DEFAULT_QUOTAS,
  hasExpired,
  isAdmin,
  OptimizerClient,
  Refusal,
  SCOPES,
  type Caller,
  type Grant,
  type ListPage,
  type TokenInfo,
} from '#control';
import { ANYONE } from '../access/gate.js';
import { Who } from '../access/scopes.js';
import { newTokenAnswer, tokenAnswer, tokenRequest } from '../schemas/token-schemas.js';
import { hashOf, ValidTokens, newToken } from '../access/valid-tokens.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, readJson, validate } from '../http/validate.js';

@ApiTags('Tokens')
@Controller('v1/tokens')
export class TokensController {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly tokens: ValidTokens,
  ) {}

  @Post()
  @Header('cache-control', 'no-store')
  @Documented('Make a token', ['admin'], { status: 201, body: tokenRequest, answer: newTokenAnswer })
  async create(@Who() caller: Caller, @Req() request: FastifyRequest): Promise<TokenInfo & { token: string }> {
    const asked = await readJson(tokenRequest, request);
    const isForAdmin = isAdmin(asked);
    if (caller === ANYONE && !isForAdmin)
      throw new Refusal(
        409,
        'Once a hub has a token, all requests need one. So its first must have the scope "admin".',
      );
    const expiresAt = asked.expiresAt && new Date(asked.expiresAt).toISOString();
    if (hasExpired({ expiresAt })) throw new Refusal(400, `"expiresAt": ${expiresAt} has passed.`);
    const limits = Object.entries({ ...(!isForAdmin && DEFAULT_QUOTAS), ...asked.quotas });
    const quotas = Object.fromEntries(limits.filter(([, limit]) => limit !== null));
    const id = randomBytes(6).toString('hex');
    const token = newToken();
    const grant = { ...asked, id, quotas, expiresAt, hash: hashOf(token) };
    const info = await this.optimizer.ask('addToken', { caller, grant });
    await this.tokens.renew();
    return { ...info, token };
  }

  @Get()
  @Documented('List the tokens, revoked and expired ones too', ['admin'], {
    query: pageQuery,
    answer: pageOf(tokenAnswer),
  })
  list(@Query() query: unknown): Promise<ListPage<TokenInfo>> {
    return this.optimizer.ask('listTokens', validate(pageQuery, query));
  }

  @Get('self')
  @Documented("Get your own token's scopes and quotas, and what its owner holds", SCOPES, { answer: tokenAnswer })
  self(@Who() caller: Caller | Grant): Promise<TokenInfo> {
    if ('id' in caller) return this.optimizer.ask('getToken', { id: caller.id });
    const who = caller === ANYONE ? 'The hub has no tokens' : "This is the operator's token, which is not stored";
    throw new Refusal(404, `${who}, so you may do everything.`);
  }

  @Delete(':id')
  @Documented('Revoke a token; what its owner has no other token for is paused', ['admin'], { answer: tokenAnswer })
  async revoke(@Who() caller: Caller, @Param('id') id: string): Promise<TokenInfo> {
    const info = await this.optimizer.ask('revokeToken', { caller, id });
    await this.tokens.renew();
    return info;
  }
}
