import { Controller, Delete, Get, Param, Post, Put, Query, Req, Res } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiHeader, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Page } from '#control';
import { MEDIA_TYPES, type Description } from '#formats';
import { Documented, pageOf } from '../http/documented.js';
import { bodyOf, pageQuery, readJson, validate } from '../http/validate.js';
import { IngestService } from './ingest.service.js';
import {
  acceptedAnswer,
  descriptionAnswer,
  name as nameSchema,
  streamAnswer,
  streamRequest,
  type StreamAnswer,
} from './stream-schemas.js';
import { StreamsService } from './streams.service.js';

const publishHeaders = z.object({ 'idempotency-key': z.string().min(1).max(255).optional() });

@ApiTags('Streams')
@Controller('v1/streams')
export class StreamsController {
  constructor(
    private readonly streams: StreamsService,
    private readonly ingest: IngestService,
  ) {}

  @Get()
  @Documented('List the streams', { query: pageQuery, answer: pageOf(streamAnswer) })
  list(@Query() query: unknown): Promise<Page<StreamAnswer>> {
    return this.streams.list(validate(pageQuery, query));
  }

  @Put(':name')
  @Documented('Create a stream (201), or change the settings that are given (200)', {
    body: streamRequest,
    answer: streamAnswer,
  })
  async put(@Param('name') name: string, @Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const [stream, isNew] = await this.streams.put(validate(nameSchema, name), await readJson(streamRequest, request));
    await reply.status(isNew ? 201 : 200).send(stream);
  }

  @Get(':name')
  @Documented("Get a stream's settings and counts", { answer: streamAnswer })
  get(@Param('name') name: string): Promise<StreamAnswer> {
    return this.streams.get(name);
  }

  @Delete(':name')
  @Documented('Remove a stream that has no subscriptions, with its items', { status: 204 })
  delete(@Param('name') name: string): Promise<void> {
    return this.streams.delete(name);
  }

  @Get(':name/description')
  @Documented('Get the paths, types, units and sample values of the oldest stored items', { answer: descriptionAnswer })
  describe(@Param('name') name: string): Promise<Description> {
    return this.streams.describe(name);
  }

  @Post(':name/items')
  @Documented('Append items, all or nothing; the answer comes once they are durable', { answer: acceptedAnswer })
  @ApiConsumes(...MEDIA_TYPES.keys())
  @ApiBody({ schema: { type: 'string', format: 'binary' } })
  @ApiHeader({ name: 'Idempotency-Key', required: false, description: 'A request that repeats a key appends nothing.' })
  publish(@Param('name') name: string, @Req() request: FastifyRequest): Promise<z.output<typeof acceptedAnswer>> {
    const { headers } = request;
    const key = validate(publishHeaders, headers)['idempotency-key'];
    return this.ingest.publish(name, {
      chunks: bodyOf(request),
      contentType: headers['content-type'],
      declaredBytes: Number(headers['content-length'] ?? 0),
      key,
    });
  }

  @Post(':name/end')
  @Documented('End a finite stream, which closes its open windows and its subscriptions', {
    answer: z.object({ ended: z.literal(true) }),
  })
  async end(@Param('name') name: string): Promise<{ ended: true }> {
    await this.ingest.end(name);
    return { ended: true };
  }
}
