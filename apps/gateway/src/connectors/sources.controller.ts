import { Controller, Delete, Get, Param, Put, Query, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { OptimizerClient, type Caller, type ListPage } from '#control';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, readJson, validate } from '../http/validate.js';
import { name as sourceName } from '../schemas/stream-schemas.js';
import { answerOfSource, sourceAnswer, sourceOf, sourceRequest, type SourceAnswer } from '../schemas/source-schemas.js';

/** Creating a source may take this long, since the optimizer looks up hosts and makes three topics. */
const PUT_MS_MAX = 30_000;

@ApiTags('Sources')
@Controller('v1/sources')
export class SourcesController {
  constructor(private readonly optimizer: OptimizerClient) {}

  @Get()
  @Documented('List the sources', ['read', 'publish'], { query: pageQuery, answer: pageOf(sourceAnswer) })
  async list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<SourceAnswer>> {
    const { items, next } = await this.optimizer.ask('listSources', { caller, ...validate(pageQuery, query) });
    return { items: items.map(answerOfSource), next };
  }

  @Put(':name')
  @Documented('Create a source (201), or give it new settings, with which it keeps its place (200)', ['publish'], {
    body: sourceRequest,
    answer: sourceAnswer,
  })
  async put(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { private: isPrivate, readers, ...settings } = await readJson(sourceRequest, request);
    const source = sourceOf(settings, validate(sourceName, name));
    const privacy = { private: isPrivate, readers };
    const { isNew, ...info } = await this.optimizer.ask('putSource', { caller, name, source, privacy }, PUT_MS_MAX);
    await reply.status(isNew ? 201 : 200).send(answerOfSource(info));
  }

  @Get(':name')
  @Documented("Get a source's settings, state and counts", ['read', 'publish'], { answer: sourceAnswer })
  async get(@Who() caller: Caller, @Param('name') name: string): Promise<SourceAnswer> {
    return answerOfSource(await this.optimizer.ask('getSource', { caller, name }));
  }

  @Delete(':name')
  @Documented('Remove a source; its stream stays', ['publish'], { status: 204 })
  delete(@Who() caller: Caller, @Param('name') name: string): Promise<void> {
    return this.optimizer.ask('deleteSource', { caller, name });
  }
}
