import { Controller, Delete, Get, Param, Patch, Post, Query, Req, Res } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Caller, type Explanation, type ListPage } from '#control';
import { aboutFormat, isTyped, OUTPUT_FORMATS } from '#formats';
import { defaultFormatOf } from '#query';
import { FRAMES_MEDIA_TYPE } from '#records';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { idempotencyKeyOf } from '../http/idempotency.js';
import { pageQuery, readJson, validate } from '../http/validate.js';
import { documentEncoding, eventEncoding, FRAME_ENCODING } from './result-encodings.js';
import { ResultsService } from './results.service.js';
import {
  editRequest,
  explanationAnswer,
  migrationRequest,
  position,
  resultsQuery,
  subscriptionAnswer,
  subscriptionRequest,
  type SubscriptionAnswer,
} from '../schemas/subscription-schemas.js';
import { GatewaySubscriptionsService } from './subscriptions.service.js';

const eventHeaders = z.object({ 'last-event-id': position.optional() });

@ApiTags('Subscriptions')
@Controller('v1')
export class SubscriptionsController {
  constructor(
    private readonly subscriptions: GatewaySubscriptionsService,
    private readonly results: ResultsService,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Post('explain')
  @Documented('See how a query would run, without subscribing', ['subscribe'], {
    body: subscriptionRequest,
    answer: explanationAnswer,
  })
  async explain(@Who() caller: Caller, @Req() request: FastifyRequest): Promise<Explanation> {
    const asked = await readJson(subscriptionRequest, request);
    delete asked.deliver;
    return this.optimizer.ask('explain', { caller, request: asked });
  }

  @Post('subscriptions')
  @Documented('Subscribe; all items accepted after the answer are seen', ['subscribe'], {
    status: 201,
    headers: { 'Idempotency-Key': 'A request that repeats a key gets the subscription that the first has made.' },
    body: subscriptionRequest,
    answer: subscriptionAnswer,
  })
  async subscribe(
    @Who() caller: Caller,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<SubscriptionAnswer> {
    const body = await readJson(subscriptionRequest, request);
    const subscription = await this.subscriptions.subscribe(body, idempotencyKeyOf(request), caller);
    reply.header('location', `/v1/subscriptions/${subscription.id}`);
    return subscription;
  }

  @Get('subscriptions')
  @Documented('List the subscriptions, oldest first', ['read'], {
    query: pageQuery,
    answer: pageOf(subscriptionAnswer),
  })
  list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<SubscriptionAnswer>> {
    return this.subscriptions.list(validate(pageQuery, query), caller);
  }

  @Get('subscriptions/:id')
  @Documented("Get a subscription's state", ['read'], { answer: subscriptionAnswer })
  get(@Who() caller: Caller, @Param('id') id: string): Promise<SubscriptionAnswer> {
    return this.subscriptions.get(id, caller);
  }

  @Patch('subscriptions/:id')
  @Documented(
    'Change the retention or the query; a new query goes on at the next item, with the same id, results and deliveries',
    ['subscribe'],
    { body: editRequest, answer: subscriptionAnswer },
  )
  async edit(
    @Who() caller: Caller,
    @Param('id') id: string,
    @Req() request: FastifyRequest,
  ): Promise<SubscriptionAnswer> {
    return this.subscriptions.edit(id, await readJson(editRequest, request), caller);
  }

  @Post('subscriptions/:id/pause')
  @Documented('Stop reading and delivering, and keep the place', ['subscribe'], { answer: subscriptionAnswer })
  pause(@Who() caller: Caller, @Param('id') id: string): Promise<SubscriptionAnswer> {
    return this.subscriptions.pause(id, true, caller);
  }

  @Post('subscriptions/:id/resume')
  @Documented('Go on from where it was paused or has failed', ['subscribe'], { answer: subscriptionAnswer })
  resume(@Who() caller: Caller, @Param('id') id: string): Promise<SubscriptionAnswer> {
    return this.subscriptions.pause(id, false, caller);
  }

  @Get('subscriptions/:id/explanation')
  @Documented("See a subscription's route, with estimated and measured rates", ['read'], { answer: explanationAnswer })
  explanation(@Who() caller: Caller, @Param('id') id: string): Promise<Explanation> {
    return this.optimizer.ask('explainSubscription', { caller, id });
  }

  @Delete('subscriptions/:id')
  @Documented('Remove a subscription, with its results', ['subscribe'], { status: 204 })
  unsubscribe(@Who() caller: Caller, @Param('id') id: string): Promise<void> {
    return this.subscriptions.unsubscribe(id, caller);
  }

  @Post('subscriptions/:id/migrate')
  @Documented('Move the pipelines that run a subscription, with their state, to a peer', ['admin'], {
    body: migrationRequest,
    answer: subscriptionAnswer,
  })
  async migrate(
    @Who() caller: Caller,
    @Param('id') id: string,
    @Req() request: FastifyRequest,
  ): Promise<SubscriptionAnswer> {
    await this.optimizer.ask('migrate', { caller, id, ...(await readJson(migrationRequest, request)) });
    return this.subscriptions.get(id, caller);
  }

  @Get('subscriptions/:id/results')
  @ApiProduces(...OUTPUT_FORMATS.map((format) => aboutFormat(format).mediaType), 'text/event-stream')
  @Documented('Download or follow the results', ['read'], {
    headers: { 'Last-Event-ID': 'Where server-sent events resume; it overrides "after".' },
    query: resultsQuery,
    answer: z.string(),
  })
  async getResults(
    @Who() caller: Caller,
    @Param('id') id: string,
    @Req() { query, headers }: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { format, after, follow, heartbeat } = validate(resultsQuery, query);
    const subscription = await this.subscriptions.readable(id, caller);
    const { layout } = subscription;
    const request = { caller, subscription, after, follows: follow };
    if (headers.accept?.includes('text/event-stream')) {
      const lastEvent = validate(eventHeaders, headers)['last-event-id'];
      const encoding = eventEncoding(format ?? 'ndjson', layout, heartbeat);
      return this.results.send({ ...request, after: lastEvent ?? after, follows: true, encoding }, reply);
    }
    if (headers.accept === FRAMES_MEDIA_TYPE) return this.results.send({ ...request, encoding: FRAME_ENCODING }, reply);
    const chosen = format ?? defaultFormatOf(subscription.request.query);
    // Column types that are chosen from all results fit all of them, which is worth a short wait if the end is near.
    const isLive = follow && !(isTyped(chosen) && (await this.results.areFinite(subscription)));
    return this.results.send({ ...request, encoding: documentEncoding(chosen, layout, isLive) }, reply);
  }
}
