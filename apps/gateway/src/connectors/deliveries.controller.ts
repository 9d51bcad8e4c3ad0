import { randomUUID } from 'node:crypto';
import { Controller, Delete, Param, Post, Put, Req } from '@nestjs/common';
import { ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, Refusal, type Caller } from '#control';
import { Who } from '../access/scopes.js';
import { Documented } from '../http/documented.js';
import { digestsOf, idempotencyKeyOf } from '../http/idempotency.js';
import { readJson, validate } from '../http/validate.js';
import { position } from '../schemas/subscription-schemas.js';
import { GatewaySubscriptionsService } from '../subscriptions/subscriptions.service.js';
import { DeliveryParam, type DeliveryRef } from './delivery-param.js';
import { deliveryAnswer, deliveryOf, deliveryRequest, type DeliveryAnswer } from '../schemas/delivery-schemas.js';

const startQuery = z.strictObject({
  after: position.optional().describe('How many results to leave out; by default, all that there are.'),
});

@ApiTags('Subscriptions')
@Controller('v1/subscriptions/:id/deliveries')
export class DeliveriesController {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly subscriptions: GatewaySubscriptionsService,
  ) {}

  @Post()
  @Documented('Add a delivery', ['subscribe'], {
    status: 201,
    headers: { 'Idempotency-Key': 'A request that repeats a key gets the delivery that the first has made.' },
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
    return { ...(await this.#answer({ caller, subscription, number })), secret: madeSecret && secret };
  }

  @Put(':number')
  @ApiParam({ name: 'number', type: String })
  @ApiParam({ name: 'id', type: String })
  @Documented('Give a delivery new settings; it keeps its place, and its secret unless one is given', ['subscribe'], {
    body: deliveryRequest,
    answer: deliveryAnswer,
  })
  async put(@DeliveryParam() target: DeliveryRef, @Req() request: FastifyRequest): Promise<DeliveryAnswer> {
    const { delivery, madeSecret } = deliveryOf(await readJson(deliveryRequest, request));
    await this.optimizer.ask('putDelivery', { ...target, delivery, keepsSecret: madeSecret !== undefined });
    return this.#answer(target);
  }

  @Delete(':number')
  @ApiParam({ name: 'number', type: String })
  @ApiParam({ name: 'id', type: String })
  @Documented('Remove a delivery, with its Kafka topic', ['subscribe'], { status: 204 })
  delete(@DeliveryParam() target: DeliveryRef): Promise<void> {
    return this.optimizer.ask('deleteDelivery', target);
  }

  async #answer({ caller, subscription, number }: DeliveryRef): Promise<DeliveryAnswer> {
    const { deliveries } = await this.subscriptions.get(subscription, caller);
    const answer = deliveries.find((delivery) => delivery.number === number);
    if (!answer) throw new Refusal(404, 'It has just been removed.');
    return answer;
  }
}
