import { randomUUID } from 'node:crypto';
import { Controller, Delete, Param, Post, Put, Req } from '@nestjs/common';
import { ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, Refusal, type Caller } from '#control';
import { Who } from '../access/scopes.js';
import { Documented } from '../http/documented.js';
import { digestsOf } from '../http/idempotency.js';
import { idempotencyKeyOf, readJson, validate } from '../http/validate.js';
import { position } from '../subscriptions/subscription-schemas.js';
import { SubscriptionsService } from '../subscriptions/subscriptions.service.js';
import { deliveryAnswer, deliveryOf, deliveryRequest, type DeliveryAnswer } from './delivery-schemas.js';

const startQuery = z.strictObject({
  after: position.optional().describe('How many results to leave out; by default, all that there are.'),
});

@ApiTags('Subscriptions')
@Controller('v1/subscriptions/:id/deliveries')
export class DeliveriesController {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly subscriptions: SubscriptionsService,
  ) {}

  @Post()
  @ApiHeader({
    name: 'Idempotency-Key',
    required: false,
    description: 'A request that repeats a key gets the delivery that the first has made.',
  })
  @Documented('Add a delivery', ['subscribe'], {
    status: 201,
    query: startQuery,
    body: deliveryRequest,
    answer: deliveryAnswer,
  })
  async add(
    @Who() caller: Caller,
    @Param('id') subscription: string,
    @Req() request: FastifyRequest,
  ): Promise<DeliveryAnswer> {
    const { after } = validate(startQuery, request.query);
    const body = await readJson(deliveryRequest, request);
    const { delivery, madeSecret } = deliveryOf(body);
    const key = digestsOf(idempotencyKeyOf(request), { subscription, after, body }, caller);
    const asked = { caller, subscription, id: randomUUID(), delivery, after, key };
    const { number, secret } = await this.optimizer.ask('addDelivery', asked);
    return { ...(await this.#answer(subscription, number, caller)), secret: madeSecret && secret };
  }

  @Put(':number')
  @Documented('Give a delivery new settings; it keeps its place, and its secret unless one is given', ['subscribe'], {
    body: deliveryRequest,
    answer: deliveryAnswer,
  })
  async put(
    @Who() caller: Caller,
    @Param('id') subscription: string,
    @Param('number') text: string,
    @Req() request: FastifyRequest,
  ): Promise<DeliveryAnswer> {
    const number = validate(position, text);
    const { delivery, madeSecret } = deliveryOf(await readJson(deliveryRequest, request));
    await this.optimizer.ask('putDelivery', {
      caller,
      subscription,
      number,
      delivery,
      keepsSecret: madeSecret !== undefined,
    });
    return this.#answer(subscription, number, caller);
  }

  @Delete(':number')
  @Documented('Remove a delivery, with its Kafka topic', ['subscribe'], { status: 204 })
  delete(@Who() caller: Caller, @Param('id') subscription: string, @Param('number') text: string): Promise<void> {
    return this.optimizer.ask('deleteDelivery', { caller, subscription, number: validate(position, text) });
  }

  async #answer(subscription: string, number: number, caller: Caller): Promise<DeliveryAnswer> {
    const answer = (await this.subscriptions.get(subscription, caller)).deliveries.find((own) => own.number === number);
    if (!answer) throw new Refusal(404, 'It has just been removed.');
    return answer;
  }
}
