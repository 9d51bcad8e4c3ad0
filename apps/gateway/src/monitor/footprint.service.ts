import { Injectable } from '@nestjs/common';
import { OptimizerClient, type Caller } from '#control';
import type { Box } from '#sky';
import { GatewayThreads } from '../threads/gateway-threads.js';
import type { FootprintAnswer } from './monitor-schemas.js';

@Injectable()
export class FootprintService {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly threads: GatewayThreads,
  ) {}

  async of(subscription: string, view: Box, caller: Caller, left: AbortSignal): Promise<FootprintAnswer> {
    const { query, datasets } = await this.optimizer.ask('compile', { caller, choice: { subscription } });
    const regions = datasets.filter(({ kind }) => kind === 'region');
    return this.threads.run('bulk', caller, (api, job) => api.drawFootprint(job, { query, regions, view }, left));
  }
}
