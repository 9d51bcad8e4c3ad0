import { Controller, Get, Param, Query, Res } from '@nestjs/common';
import { ApiProduces, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { OptimizerClient, Refusal, type Caller, type ListPage } from '#control';
import { Log } from '#log';
import { decodeReject, type Reject } from '#records';
import { Who } from '../access/scopes.js';
import { Documented, pageOf } from '../http/documented.js';
import { pageQuery, validate } from '../http/validate.js';
import { position } from '../schemas/subscription-schemas.js';
import { PREVIEW_BYTES } from '../worker/reading/result-previews.js';
import { rejectAnswer, type RejectAnswer } from '../schemas/source-schemas.js';

const rejectsQuery = pageQuery.extend({ after: position.default(0).describe('How many rejects to leave out.') });

@ApiTags('Sources')
@Controller('v1/streams/:name/rejects')
export class RejectsController {
  constructor(
    private readonly optimizer: OptimizerClient,
    private readonly log: Log,
  ) {}

  @Get()
  @Documented("List what a stream's sources have set aside, oldest first", ['read'], {
    query: rejectsQuery,
    answer: pageOf(rejectAnswer),
  })
  async list(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Query() query: unknown,
  ): Promise<ListPage<RejectAnswer>> {
    const { after, limit } = validate(rejectsQuery, query);
    const items: RejectAnswer[] = [];
    for await (const [number, { rejectedMs, bytes, ...reject }] of this.#rejects(name, after, caller)) {
      if (items.length === limit) return { items, next: String(number - 1) };
      const rejectedAt = new Date(rejectedMs).toISOString();
      const opening = bytes.toString('utf8', 0, PREVIEW_BYTES);
      items.push({ number, ...reject, rejectedAt, bytes: bytes.length, opening });
    }
    return { items };
  }

  @Get(':number')
  @ApiProduces('application/octet-stream')
  @Documented('Download a rejected message as it came', ['read'], { answer: z.string() })
  async get(
    @Who() caller: Caller,
    @Param('name') name: string,
    @Param('number') text: string,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const wanted = validate(position.min(1), text);
    const { value } = await this.#rejects(name, wanted - 1, caller).next();
    if (value?.[0] !== wanted) throw new Refusal(404, `The stream "${name}" has no reject ${wanted}.`);
    await reply.type('application/octet-stream').header('x-content-type-options', 'nosniff').send(value[1].bytes);
  }

  /** Yields the stream's rejects after the first `after`, each with its number, which counts from 1. */
  async *#rejects(stream: string, after: number, caller: Caller): AsyncGenerator<[number, Required<Reject>], void> {
    const topic = await this.optimizer.ask('rejectsOf', { caller, stream });
    if (topic === null) return;
    const { start, end } = await this.log.extent({ topic, partition: 0 });
    for (let next = Math.max(start, after); next < end;) {
      const { records } = await this.log.read({ topic, partition: 0 }, next);
      if (records.length === 0) return;
      for (const { first, bytes } of records) yield [(next = first + 1), decodeReject(bytes)];
    }
  }
}
