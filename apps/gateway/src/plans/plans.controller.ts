import { Controller, Delete, Get, Param, Post, Query, Req, Res } from '@nestjs/common';
import { ApiConsumes, ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Caller, type ListPage, type PlanInfo } from '#control';
import { readPlan } from '#planxml';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, readText, validate } from '../http/validate.js';
import { publisher } from '../schemas/plugin-schemas.js';
import { subscriptionRequest } from '../schemas/subscription-schemas.js';
import { CodebasesService } from './codebases.service.js';

/** Installing or removing a plan may take this long, since each of its operators has topics of its own. */
const CHANGE_TIMEOUT_MS = 5 * 60_000;

const setting = z.string().regex(/^[^=]+=/, 'Write it as KEY=VALUE');
const installQuery = subscriptionRequest.pick({ from: true, prefer: true }).extend({
  set: z
    .union([setting, z.array(setting)])
    .default([])
    .describe('KEY=VALUE fills the placeholder @KEY@; it can be repeated.'),
  publisher: publisher.describe('Of the packages that its codebases name.'),
});
const planAnswer = z.object({
  id: z.string(),
  owner: z.string().optional(),
  operators: z.array(
    z.object({
      id: z.string(),
      peer: z.string(),
      subscription: z.string(),
      stream: z.string().describe('The stream that its results are.'),
    }),
  ),
});

@ApiTags('Plans')
@Controller('v1')
export class PlansController {
  constructor(
    private readonly codebases: CodebasesService,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Post('plans')
  @ApiConsumes('application/xml')
  @Documented('Install a plan, all of it or nothing', ['subscribe'], {
    status: 201,
    query: installQuery,
    body: z.string(),
    answer: planAnswer,
  })
  async install(@Who() caller: Caller, @Req() request: FastifyRequest): Promise<PlanInfo> {
    const { set, from, prefer, publisher: by } = validate(installQuery, request.query);
    const values = new Map(
      [set].flat().map((text) => [text.slice(0, text.indexOf('=')), text.slice(text.indexOf('=') + 1)]),
    );
    const { blueprint } = readPlan(await readText(request), values);
    const resolved = await this.codebases.resolve(blueprint, by);
    return this.optimizer.ask('installPlan', { caller, ...resolved, from, prefer }, CHANGE_TIMEOUT_MS);
  }

  @Get('plans')
  @Documented('List the plans', ['read'], { query: pageQuery, answer: pageOf(planAnswer) })
  list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<PlanInfo>> {
    return this.optimizer.ask('listPlans', { caller, ...validate(pageQuery, query) });
  }

  @Get('plans/:id')
  @Documented("Get a plan's operators", ['read'], { answer: planAnswer })
  get(@Who() caller: Caller, @Param('id') id: string): Promise<PlanInfo> {
    return this.optimizer.ask('getPlan', { caller, id });
  }

  @Delete('plans/:id')
  @Documented('Remove a plan, with its streams', ['subscribe'], { status: 204 })
  delete(@Who() caller: Caller, @Param('id') id: string): Promise<void> {
    return this.optimizer.ask('deletePlan', { caller, id }, CHANGE_TIMEOUT_MS);
  }

  @Get('subscriptions/:id/plan')
  @ApiProduces('application/xml')
  @Documented("Export the optimizer's plan for a subscription", ['read'], { answer: z.string() })
  async export(@Who() caller: Caller, @Param('id') subscription: string, @Res() reply: FastifyReply): Promise<void> {
    await reply.type('application/xml').send(await this.optimizer.ask('exportPlan', { caller, subscription }));
  }
}
