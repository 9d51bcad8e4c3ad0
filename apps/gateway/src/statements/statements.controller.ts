import { Controller, Post, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { STATEMENT_ACTIONS, type Caller, type StatementOutcome } from '#control';
import { Who } from '../access/scopes.js';
import { Documented } from '../http/documented.js';
import { readJson } from '../http/validate.js';
import { subscriptionRequest } from '../schemas/subscription-schemas.js';
import { ScriptsService } from './scripts.service.js';

const scriptRequest = subscriptionRequest.pick({ from: true }).extend({
  text: z.string().describe('CREATE STREAM, CREATE VIEW, CREATE RULE and DROP statements, separated by semicolons.'),
});
const outcome = z.object({
  action: z.enum(STATEMENT_ACTIONS).describe('"skipped" is by IF EXISTS or IF NOT EXISTS.'),
  noun: z.enum(['stream', 'view', 'rule']),
  name: z.string(),
  subscription: z.string().optional().describe('That of a view or a rule.'),
});

@ApiTags('Statements')
@Controller('v1/statements')
export class StatementsController {
  constructor(private readonly statements: ScriptsService) {}

  @Post()
  @Documented(
    'Run SQL statements in order; a refusal lists in "done" those that took effect before it',
    ['subscribe', 'publish'],
    { body: scriptRequest, answer: z.object({ done: z.array(outcome) }) },
  )
  async run(@Who() caller: Caller, @Req() request: FastifyRequest): Promise<{ done: StatementOutcome[] }> {
    const { text, from } = await readJson(scriptRequest, request);
    return { done: await this.statements.run(text, from, caller) };
  }
}
