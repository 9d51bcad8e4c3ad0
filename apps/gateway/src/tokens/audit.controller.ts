import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { OptimizerClient, type AuditEntry, type ListPage } from '#control';
import { instant } from '../schemas/token-schemas.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, validate } from '../http/validate.js';
import { ownerName } from '../schemas/privacy-schemas.js';

const auditQuery = pageQuery.extend({
  owner: ownerName.optional().describe("Only the changes that were made with this owner's tokens."),
  subject: z
    .string()
    .regex(/^\P{Cc}{1,1000}$/u, 'give a name or an id')
    .optional()
    .describe('Only the changes to what has this name or id.'),
  since: instant.optional(),
});

const auditEntry = z.object({
  number: z.int(),
  time: z.iso.datetime(),
  owner: z.string().optional().describe('Who asked; absent for the operator.'),
  token: z.string().optional().describe('The id of their token.'),
  action: z.string().describe('A noun and a verb, as "stream.create".'),
  subject: z.string().describe('The name or id of what was changed.'),
  details: z.record(z.string(), z.unknown()),
});

@ApiTags('Tokens')
@Controller('v1/audit')
export class AuditController {
  constructor(private readonly optimizer: OptimizerClient) {}

  @Get()
  @Documented('List who changed what, oldest first', ['admin'], { query: auditQuery, answer: pageOf(auditEntry) })
  list(@Query() query: unknown): Promise<ListPage<AuditEntry>> {
    return this.optimizer.ask('listAudit', validate(auditQuery, query));
  }
}
