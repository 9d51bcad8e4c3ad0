import { Controller, Delete, Get, Param, Patch, Put, Query, Req, Res, type Type } from '@nestjs/common';
import { ApiConsumes, ApiParam, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, type Caller, type DatasetInfo, type ListPage } from '#control';
import { MEDIA_TYPES } from '#formats';
import { DATASET_NOUNS, type DatasetKind } from '#plan';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { bodyOf, pageQuery, readJson, validate } from '../http/validate.js';
import { catalogAnswer, regionAnswer, uploadQuery } from '../schemas/dataset-schemas.js';
import { privacyRequest } from '../schemas/privacy-schemas.js';
import { name as nameSchema } from '../schemas/stream-schemas.js';
import { UploadsService } from './uploads.service.js';

function controllerFor(kind: DatasetKind, tag: string, answer: z.ZodType, mediaTypes: readonly string[]): Type {
  const noun = DATASET_NOUNS[kind];

  @ApiTags(tag)
  @Controller(`v1/${kind}s`)
  class DatasetsController {
    constructor(
      private readonly uploads: UploadsService,
      private readonly optimizer: OptimizerClient,
    ) {}

    @Get()
    @Documented(`List the latest version of each ${noun}`, ['read'], { query: pageQuery, answer: pageOf(answer) })
    list(@Who() caller: Caller, @Query() query: unknown): Promise<ListPage<DatasetInfo>> {
      return this.optimizer.ask('listDatasets', { caller, kind, ...validate(pageQuery, query) });
    }

    @Put(':name')
    @ApiConsumes(...mediaTypes, 'application/octet-stream')
    @Documented(`Upload a ${noun} (201), or replace it while its subscriptions run (200)`, ['subscribe'], {
      query: uploadQuery,
      body: z.file(),
      answer,
    })
    async put(
      @Who() caller: Caller,
      @Param('name') name: string,
      @Req() request: FastifyRequest,
      @Res() reply: FastifyReply,
    ): Promise<void> {
      const { filename: source = 'the body', ...privacy } = validate(uploadQuery, request.query);
      const body = { source, chunks: bodyOf(request), contentType: request.headers['content-type'] };
      const uploaded = await this.uploads.upload({ kind, name: validate(nameSchema, name), privacy }, body, caller);
      await reply.status(uploaded.version === 1 ? 201 : 200).send(uploaded);
    }

    @Get(':name')
    @ApiParam({ name: 'name', description: 'NAME, or NAME@VERSION.' })
    @Documented(`Get what a ${noun} holds, and its versions`, ['read'], { answer })
    get(@Who() caller: Caller, @Param('name') label: string): Promise<DatasetInfo> {
      return this.optimizer.ask('getDataset', { caller, kind, label });
    }

    @Patch(':name')
    @Documented(`Say who may read a ${noun}, in all its versions`, ['subscribe'], { body: privacyRequest, answer })
    async setPrivacy(
      @Who() caller: Caller,
      @Param('name') label: string,
      @Req() request: FastifyRequest,
    ): Promise<DatasetInfo> {
      const privacy = await readJson(privacyRequest, request);
      return this.optimizer.ask('setDatasetPrivacy', { caller, kind, label, privacy });
    }

    @Delete(':name')
    @Documented(`Delete a ${noun} that no subscription reads, with all its versions`, ['subscribe'], { status: 204 })
    delete(@Who() caller: Caller, @Param('name') label: string): Promise<void> {
      return this.optimizer.ask('deleteDataset', { caller, kind, label });
    }
  }
  // OpenAPI names operations after their class.
  return Object.defineProperty(DatasetsController, 'name', { value: `${tag}Controller` });
}

export const DATASET_CONTROLLERS = [
  controllerFor('catalog', 'Catalogues', catalogAnswer, [...MEDIA_TYPES.keys()]),
  controllerFor('region', 'Regions', regionAnswer, ['application/fits', 'application/json', 'text/plain']),
];
