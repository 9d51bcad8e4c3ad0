import { Controller, Get, Header, Param, Post, Redirect } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiProduces, ApiTags } from '@nestjs/swagger';
import { Registry } from 'prom-client';
import { z } from 'zod';
import { OptimizerClient } from '#control';
import { Documented } from '../http/documented.js';
import { Metrics } from './metrics.js';
import { networkAnswer, type NetworkAnswer } from './network-schemas.js';
import { NetworkService } from './network.service.js';

@ApiTags('Hub')
@Controller()
export class NetworkController {
  constructor(
    private readonly network: NetworkService,
    private readonly metrics: Metrics,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Get()
  @Redirect('docs')
  @ApiExcludeEndpoint()
  home(): void {}

  @Get('v1/network')
  @Documented('See the peers, and where the pipelines run', { answer: networkAnswer })
  describe(): Promise<NetworkAnswer> {
    return this.network.describe();
  }

  @Post('v1/network/peers/:id/drain')
  @Documented("Move a peer's pipelines to others, and give it no more until it restarts", { answer: networkAnswer })
  async drain(@Param('id') peer: string): Promise<NetworkAnswer> {
    await this.optimizer.ask('drain', { peer });
    return this.network.describe();
  }

  @Get('healthz')
  @Documented('200 once the log, the optimizer and a peer have been reached', {
    answer: z.object({ status: z.literal('ok') }),
  })
  async health(): Promise<{ status: 'ok' }> {
    await this.network.checkHealth();
    return { status: 'ok' };
  }

  @Get('metrics')
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @ApiProduces('text/plain')
  @Documented('Prometheus metrics', { answer: z.string() })
  async scrape(): Promise<string> {
    return this.metrics.render(await this.network.describe().catch(() => undefined));
  }
}
