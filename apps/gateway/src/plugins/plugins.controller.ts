import { Controller, Delete, Get, Param, Patch, Post, Query, Req, Res } from '@nestjs/common';
import { ApiConsumes, ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Caller, type ListPage, type PluginInfo, type PluginLogLine } from '#control';
import { labelOf } from '#plan';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { bodyOf, pageQuery, readJson, validate } from '../http/validate.js';
import { privacyRequest } from '../schemas/privacy-schemas.js';
import { PackagesService } from './packages.service.js';
import { logAnswer, pluginAnswer, publishQuery } from '../schemas/plugin-schemas.js';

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
  @Documented('Publish a package that "starglobe plugin pack" has made; the same one again gives 200', ['plugins'], {
    status: 201,
    query: publishQuery,
    body: z.file(),
    answer: pluginAnswer,
  })
  async publish(@Who() caller: Caller, @Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const { publisher, ...privacy } = validate(publishQuery, request.query);
    const upload = await this.packages.check(bodyOf(request), publisher);
    const { isNew, ...plugin } = await this.optimizer.ask('publishPlugin', { caller, privacy, upload });
    await reply
      .status(isNew ? 201 : 200)
      .header('location', `/v1/plugins/${encodeURIComponent(labelOf(plugin))}`)
      .send(plugin);
  }

  @Get()
  @Documented('List the versions of all plugins', ['read', 'plugins'], {
    query: pageQuery,
    answer: pageOf(pluginAnswer),
  })
  list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<PluginInfo>> {
    return this.optimizer.ask('listPlugins', { caller, ...validate(pageQuery, query) });
  }

  @Get(':label')
  @ApiParam(LABEL)
  @Documented('Get what a plugin declares', ['read', 'plugins'], { answer: pluginAnswer })
  get(@Who() caller: Caller, @Param('label') label: string): Promise<PluginInfo> {
    return this.optimizer.ask('getPlugin', { caller, label });
  }

  @Get(':label/log')
  @ApiParam(LABEL)
  @Documented("Get a plugin's latest log lines and stack traces from your subscriptions, oldest first", ['read'], {
    answer: logAnswer,
  })
  async log(@Who() caller: Caller, @Param('label') label: string): Promise<{ lines: PluginLogLine[] }> {
    return { lines: await this.optimizer.ask('pluginLog', { caller, label }) };
  }

  @Patch(':label')
  @ApiParam({ ...LABEL, description: 'NAME.' })
  @Documented('Say who may use a plugin, in all its versions', ['plugins'], {
    body: privacyRequest,
    answer: pluginAnswer,
  })
  async setPrivacy(
    @Who() caller: Caller,
    @Param('label') name: string,
    @Req() request: FastifyRequest,
  ): Promise<PluginInfo> {
    return this.optimizer.ask('setPluginPrivacy', { caller, name, privacy: await readJson(privacyRequest, request) });
  }

  @Delete(':label')
  @ApiParam({ ...LABEL, description: 'NAME@VERSION.' })
  @Documented('Delete a version that no subscription uses', ['plugins'], { status: 204 })
  delete(@Who() caller: Caller, @Param('label') label: string): Promise<void> {
    return this.optimizer.ask('deletePlugin', { caller, label });
  }
}
