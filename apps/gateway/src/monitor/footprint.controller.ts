import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OptimizerClient, type Caller } from '#control';
import { Who } from '../access/scopes.js';
import { GatewayThreads } from '../gateway-threads.js';
import { ClientLeft } from '../http/client-left.js';
import { Documented } from '../http/documented.js';
import { validate } from '../http/validate.js';
import { footprintAnswer, footprintQuery, type FootprintAnswer } from '../schemas/monitor-schemas.js';

@ApiTags('Subscriptions')
@Controller('v1/subscriptions/:id/footprint')
export class FootprintController {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly threads: GatewayThreads,
  ) {}

  @Get()
  @Documented("Get the parts of the sky that a subscription's query names", ['read'], {
    query: footprintQuery,
    answer: footprintAnswer,
  })
  async get(
    @Who() caller: Caller,
    @Param('id') id: string,
    @Query() parameters: unknown,
    @ClientLeft() signal: AbortSignal,
  ): Promise<FootprintAnswer> {
    const view = validate(footprintQuery, parameters);
    const { query, datasets } = await this.optimizer.ask('compile', { caller, choice: { subscription: id } });
    const regions = datasets.filter(({ kind }) => kind === 'region');
    return this.threads.run('bulk', caller, (api, job) => api.drawFootprint(job, { query, regions, view }, signal));
  }
}
