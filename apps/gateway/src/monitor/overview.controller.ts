import { Controller, Get, Res } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Caller } from '#control';
import { Who } from '../access/scopes.js';
import { Documented } from '../http/documented.js';
import { startStreaming } from '../http/server-sent-events.js';
import { overviewAnswer } from '../schemas/monitor-schemas.js';
import { OverviewFeedService } from './overview-feed.service.js';

const EVENTS = 'text/event-stream';

@ApiTags('Hub')
@Controller('v1/network/overview')
export class OverviewController {
  constructor(private readonly overview: OverviewFeedService) {}

  @Get()
  @ApiProduces('application/json', EVENTS)
  @Documented('See the whole hub and its savings; as server-sent events, about once a second', ['read'], {
    answer: overviewAnswer,
  })
  async get(@Who() caller: Caller, @Res() reply: FastifyReply): Promise<void> {
    if (!reply.request.headers.accept?.includes(EVENTS))
      return void (await reply.send(await this.overview.describe(caller)));
    const response = reply.raw;
    if (response.destroyed) return void reply.hijack();
    startStreaming(reply, EVENTS);
    // Each event is complete, so a slow follower just misses some.
    const following = this.overview
      .events(caller)
      .subscribe((bytes) => response.writableNeedDrain || response.write(bytes));
    response.once('close', () => following.unsubscribe());
  }
}
