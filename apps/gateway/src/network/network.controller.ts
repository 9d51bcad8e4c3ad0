import { Controller, Delete, Get, Header, Param, Post, Put, Query, Req } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { Registry } from 'prom-client';
import { z } from 'zod';
import { OptimizerClient, type Caller, type FlowInfo, type ListPage } from '#control';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, readJson, validate } from '../http/validate.js';
import { Metrics } from './metrics.js';
import { flowAnswer, linkRequest, networkAnswer, peerRequest, type NetworkAnswer } from '../schemas/network-schemas.js';
import { NetworkStatusService, PROBE_TIMEOUT_MS } from './network-status.service.js';

@ApiTags('Hub')
@Controller()
export class NetworkController {
  constructor(
    private readonly network: NetworkStatusService,
    private readonly metrics: Metrics,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Get('v1/network')
  @Documented('See the peers, the links, and where the pipelines run', ['read'], { answer: networkAnswer })
  async describe(@Who() caller: Caller): Promise<NetworkAnswer> {
    return (await this.network.describe(caller)).answer;
  }

  @Get('v1/network/flows')
  @Documented('List what flows between the peers', ['read'], { query: pageQuery, answer: pageOf(flowAnswer) })
  flows(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<FlowInfo>> {
    return this.optimizer.ask('listFlows', { caller, ...validate(pageQuery, query) });
  }

  @Put('v1/network/links/:from/:to')
  @Documented('Declare a link in one direction, or change its bandwidth', ['admin'], { body: linkRequest, status: 204 })
  async putLink(
    @Who() caller: Caller,
    @Param('from') from: string,
    @Param('to') to: string,
    @Req() request: FastifyRequest,
  ): Promise<void> {
    await this.optimizer.ask('putLink', { caller, from, to, ...(await readJson(linkRequest, request)) });
  }

  @Delete('v1/network/links/:from/:to')
  @Documented('Remove a link, once its flows have found other ways', ['admin'], { status: 204 })
  async deleteLink(@Who() caller: Caller, @Param('from') from: string, @Param('to') to: string): Promise<void> {
    await this.optimizer.ask('deleteLink', { caller, from, to });
  }

  @Put('v1/network/peers/:id')
  @Documented("Declare a peer's capacity", ['admin'], { body: peerRequest, status: 204 })
  async putPeer(@Who() caller: Caller, @Param('id') peer: string, @Req() request: FastifyRequest): Promise<void> {
    await this.optimizer.ask('putCapacity', { caller, peer, ...(await readJson(peerRequest, request)) });
  }

  @Post('v1/network/peers/:id/drain')
  @Documented("Move a peer's pipelines to others, and give it no more until it restarts", ['admin'], {
    answer: networkAnswer,
  })
  async drain(@Who() caller: Caller, @Param('id') peer: string): Promise<NetworkAnswer> {
    await this.optimizer.ask('drain', { caller, peer });
    return (await this.network.describe(caller)).answer;
  }

  @Get('healthz')
  @Documented('200 once the log, the optimizer and a peer have been reached', [], {
    answer: z.object({ status: z.literal('ok') }),
  })
  async health(): Promise<{ status: 'ok' }> {
    await this.network.checkHealth();
    return { status: 'ok' };
  }

  @Get('metrics')
  @Header('content-type', Registry.PROMETHEUS_CONTENT_TYPE)
  @ApiProduces('text/plain')
  @Documented('Prometheus metrics', ['read'], { answer: z.string() })
  async scrape(@Who() caller: Caller): Promise<string> {
    const [network, owners] = await Promise.all([
      this.network.describe(caller).catch(() => undefined),
      this.optimizer.ask('listConsumption', { caller }, PROBE_TIMEOUT_MS).catch(() => []),
    ]);
    return this.metrics.render(network, owners, caller);
  }
}
