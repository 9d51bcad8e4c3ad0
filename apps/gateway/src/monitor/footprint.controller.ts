import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Caller } from '#control';
import { Who } from '../access/scopes.js';
import { ClientLeft } from '../http/client-left.js';
import { Documented } from '../http/documented.js';
import { validate } from '../http/validate.js';
import { FootprintService } from './footprint.service.js';
import { footprintAnswer, footprintQuery, type FootprintAnswer } from './monitor-schemas.js';

@ApiTags('Subscriptions')
@Controller('v1/subscriptions/:id/footprint')
export class FootprintController {
  constructor(private readonly footprints: FootprintService) {}

  @Get()
  @Documented("Get the parts of the sky that a subscription's query names", ['read'], {
    query: footprintQuery,
    answer: footprintAnswer,
  })
  get(
    @Who() caller: Caller,
    @Param('id') id: string,
    @Query() query: unknown,
    @ClientLeft() left: AbortSignal,
  ): Promise<FootprintAnswer> {
    return this.footprints.of(id, validate(footprintQuery, query), caller, left);
  }
}
