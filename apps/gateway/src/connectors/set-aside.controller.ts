import { Controller, Get, Post, Query, Req } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { SET_ASIDE_MAX } from '#connectors';
import type { ListPage } from '#control';
import { ClientLeft } from '../http/client-left.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, readJson, validate } from '../http/validate.js';
import { DeliveryParam, type DeliveryRef } from './delivery-param.js';
import { chosenAnswer, setAsideAnswer, type ChosenAnswer, type SetAsideAnswer } from '../schemas/delivery-schemas.js';
import { SetAsideService } from './set-aside.service.js';

const listQuery = pageQuery.extend({
  after: z.coerce.number().int().optional().describe('List the results with a higher number.'),
});
const choiceRequest = z.strictObject({
  results: z.array(z.int()).max(SET_ASIDE_MAX).optional().describe('Their numbers; by default, all that are listed.'),
});
const skipRequest = z.strictObject({
  result: z.int().optional().describe('Skip only if the delivery is stuck on the result with this number.'),
});

@ApiTags('Subscriptions')
@ApiParam({ name: 'id' })
@ApiParam({ name: 'number' })
@Controller('v1/subscriptions/:id/deliveries/:number')
export class SetAsideController {
  constructor(private readonly setAside: SetAsideService) {}

  @Get('set-aside')
  @Documented('List the results that a delivery has set aside, oldest first', ['read'], {
    query: listQuery,
    answer: pageOf(setAsideAnswer),
  })
  list(
    @DeliveryParam() target: DeliveryRef,
    @Query() query: unknown,
    @ClientLeft() signal: AbortSignal,
  ): Promise<ListPage<SetAsideAnswer>> {
    return this.setAside.list(target, validate(listQuery, query), signal);
  }

  @Post('resend')
  @Documented('Send results that were set aside again', ['subscribe'], {
    status: 202,
    body: choiceRequest,
    answer: chosenAnswer,
  })
  async resend(@DeliveryParam() target: DeliveryRef, @Req() request: FastifyRequest): Promise<ChosenAnswer> {
    const { results } = await readJson(choiceRequest, request);
    return { results: await this.setAside.settle(target, 'resend', results) };
  }

  @Post('discard')
  @Documented('Take results off the list of those set aside, unsent', ['subscribe'], {
    status: 202,
    body: choiceRequest,
    answer: chosenAnswer,
  })
  async discard(@DeliveryParam() target: DeliveryRef, @Req() request: FastifyRequest): Promise<ChosenAnswer> {
    const { results } = await readJson(choiceRequest, request);
    return { results: await this.setAside.settle(target, 'discard', results) };
  }

  @Post('skip')
  @Documented('Set aside the result that a delivery is stuck on, and go on with the next', ['subscribe'], {
    status: 202,
    body: skipRequest,
    answer: chosenAnswer,
  })
  async skip(@DeliveryParam() target: DeliveryRef, @Req() request: FastifyRequest): Promise<ChosenAnswer> {
    const { result } = await readJson(skipRequest, request);
    return { results: [await this.setAside.skip(target, result)] };
  }

  @Post('retry')
  @Documented('Make a stalled or stopped delivery try again now', ['subscribe'], { status: 202 })
  retry(@DeliveryParam() target: DeliveryRef): Promise<void> {
    return this.setAside.retry(target);
  }
}
