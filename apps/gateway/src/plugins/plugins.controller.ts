import { Controller, Delete, Get, Param, Post, Query, Req, Res } from '@nestjs/common';
import { ApiConsumes, ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Page, type PluginInfo, type PluginLogLine } from '#control';
import { labelOf } from '#plan';
import { Documented, pageOf } from '../http/documented.js';
import { bodyOf, pageQuery, validate } from '../http/validate.js';
import { PackagesService } from './packages.service.js';
import { logAnswer, pluginAnswer, publishQuery } from './plugin-schemas.js';

const LABEL = { name: 'label', description: 'NAME@VERSION, or NAME for its default version.' };

@ApiTags('Plugins')
@Controller('v1/plugins')
export class PluginsController {
  constructor(
    private readonly packages: PackagesService,
    private readonly optimizer: OptimizerClient,
  ) {}

  @Post()
  @ApiConsumes('application/gzip')
  @Documented('Publish a package that "starglobe plugin pack" has made; the same one again gives 200', {
    status: 201,
    query: publishQuery,
    body: z.file(),
    answer: pluginAnswer,
  })
  async publish(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const { publisher } = validate(publishQuery, request.query);
    const { isNew, ...plugin } = await this.optimizer.ask(
      'publishPlugin',
      await this.packages.check(bodyOf(request), publisher),
    );
    await reply
      .status(isNew ? 201 : 200)
      .header('location', `/v1/plugins/${encodeURIComponent(labelOf(plugin))}`)
      .send(plugin);
  }

  @Get()
  @Documented('List the versions of all plugins', { query: pageQuery, answer: pageOf(pluginAnswer) })
  list(@Query() query: unknown): Promise<Page<PluginInfo>> {
    return this.optimizer.ask('listPlugins', validate(pageQuery, query));
  }

  @Get(':label')
  @ApiParam(LABEL)
  @Documented('Get what a plugin declares', { answer: pluginAnswer })
  get(@Param('label') label: string): Promise<PluginInfo> {
    return this.optimizer.ask('getPlugin', { label });
  }

  @Get(':label/log')
  @ApiParam(LABEL)
  @Documented("Get a plugin's latest log lines and stack traces, oldest first", { answer: logAnswer })
  async log(@Param('label') label: string): Promise<{ lines: PluginLogLine[] }> {
    return { lines: await this.optimizer.ask('pluginLog', { label }) };
  }

  @Delete(':label')
  @ApiParam({ ...LABEL, description: 'NAME@VERSION.' })
  @Documented('Delete a version that no subscription uses', { status: 204 })
  delete(@Param('label') label: string): Promise<void> {
    return this.optimizer.ask('deletePlugin', { label });
  }
}
