import { Controller, Delete, Get, Param, Post, Put, Query, Req, Res } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Caller, type ListPage, type StatisticsInfo } from '#control';
import { MEDIA_TYPES, type Description } from '#formats';
import { Who } from '../access/scopes.js';
import { ClientLeft } from '../http/client-left.js';
import { Documented, pageOf } from '../http/documented.js';
import { idempotencyKeyOf } from '../http/idempotency.js';
import { bodyOf, pageQuery, readJson, validate } from '../http/validate.js';
import { IngestService, type PublishedBody } from './ingest.service.js';
import {
  acceptedAnswer,
  descriptionAnswer,
  statisticsAnswer,
  statisticsQuery,
  streamAnswer,
  streamName,
  streamRequest,
  type StreamAnswer,
} from '../schemas/stream-schemas.js';
import { GatewayStreamsService } from './streams.service.js';

const uploadHeaders = z.object({
  'starglobe-lengths': z
    .string()
    .regex(/^\d+(, *\d+){0,999}$/, 'give up to 1,000 numbers, with commas between them')
    .optional(),
});

function uploadOf(request: FastifyRequest, caller: Caller): PublishedBody {
  const { headers } = request;
  return {
    caller,
    chunks: bodyOf(request),
    contentType: headers['content-type'],
    declaredBytes: Number(headers['content-length'] ?? 0),
    lengths: validate(uploadHeaders, headers)['starglobe-lengths']?.split(',').map(Number),
  };
}

@ApiTags('Streams')
@Controller('v1/streams')
export class StreamsController {
  constructor(
    private readonly streams: GatewayStreamsService,
    private readonly ingest: IngestService,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Get()
  @Documented('List the streams', ['read'], { query: pageQuery, answer: pageOf(streamAnswer) })
  list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<StreamAnswer>> {
    return this.streams.list(validate(pageQuery, query), caller);
  }

  @Put(':name')
  @Documented('Create a stream (201), or change the settings that are given (200)', ['publish'], {
    body: streamRequest,
    answer: streamAnswer,
  })
  async put(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    validate(streamName, name);
    const { stream, isNew } = await this.streams.put(name, await readJson(streamRequest, request), caller);
    await reply.status(isNew ? 201 : 200).send(stream);
  }

  @Get(':name')
  @Documented("Get a stream's settings and counts", ['read', 'publish'], { answer: streamAnswer })
  get(@Who() caller: Caller, @Param('name') name: string): Promise<StreamAnswer> {
    return this.streams.get(name, caller);
  }

  @Delete(':name')
  @Documented('Remove a stream that has no subscriptions, with its items', ['publish'], { status: 204 })
  delete(@Who() caller: Caller, @Param('name') name: string): Promise<void> {
    return this.streams.delete(name, caller);
  }

  @Get(':name/description')
  @Documented('Get the paths, types, units and sample values of the oldest stored items', ['read'], {
    answer: descriptionAnswer,
  })
  describe(
    @Who() caller: Caller,
    @Param('name') name: string,
    @ClientLeft() signal: AbortSignal,
  ): Promise<Description> {
    return this.streams.describe(name, caller, signal);
  }

  @Post(':name/items')
  @Documented('Append items, all or nothing; the answer comes once they are durable', ['publish'], {
    headers: {
      'StarGlobe-Lengths': 'For a body of several documents, the bytes of each.',
      'Idempotency-Key': 'A request that repeats a key appends nothing.',
    },
    answer: acceptedAnswer,
  })
  @ApiConsumes(...MEDIA_TYPES.keys())
  @ApiBody({ schema: { type: 'string', format: 'binary' } })
  publish(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Req() request: FastifyRequest,
  ): Promise<z.output<typeof acceptedAnswer>> {
    return this.ingest.publish(name, uploadOf(request, caller), idempotencyKeyOf(request));
  }

  @Get(':name/statistics')
  @Documented('Get the rate, size and histograms that the optimizer plans with', ['read'], { answer: statisticsAnswer })
  statistics(@Who() caller: Caller, @Param('name') name: string): Promise<StatisticsInfo> {
    return this.optimizer.ask('getStatistics', { caller, name });
  }

  @Put(':name/statistics')
  @Documented('Set the statistics from sample items, which are not published', ['publish'], {
    query: statisticsQuery,
    answer: statisticsAnswer,
  })
  @ApiConsumes(...MEDIA_TYPES.keys())
  @ApiBody({ schema: { type: 'string', format: 'binary' } })
  async putStatistics(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Req() request: FastifyRequest,
  ): Promise<StatisticsInfo> {
    const { rate, batch = Math.ceil(rate / 10), live } = validate(statisticsQuery, request.query);
    const statistics = await this.ingest.summarize(name, uploadOf(request, caller), rate, batch);
    return this.optimizer.ask('putStatistics', { caller, name, statistics, isFixed: !live });
  }

  @Post(':name/end')
  @Documented('End a finite stream, which closes its open windows and its subscriptions', ['publish'], {
    answer: z.object({ ended: z.literal(true) }),
  })
  async end(@Who() caller: Caller, @Param('name') name: string): Promise<{ ended: true }> {
    await this.ingest.end(name, caller);
    await this.streams.noteEnd(name, caller);
    return { ended: true };
  }
}
