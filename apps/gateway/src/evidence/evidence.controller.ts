import { Controller, Post, Req, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Refusal, type Caller } from '#control';
import { Who } from '../access/scopes.js';
import { Documented } from '../http/documented.js';
import { readJson } from '../http/validate.js';
import {
  backtestAnswer,
  backtestRequest,
  whyAnswer,
  whyRequest,
  type BacktestAnswer,
  type WhyAnswer,
} from './evidence-schemas.js';
import { EvidenceService } from './evidence.service.js';

/** A signal that is aborted when the client leaves. Its reason is a Refusal, since that is no fault to log. */
function leavingOf({ raw }: FastifyReply): AbortSignal {
  const left = new AbortController();
  const abort = (): void => left.abort(new Refusal(400, 'The client has left.'));
  if (raw.destroyed) abort();
  else raw.once('close', abort);
  return left.signal;
}

@ApiTags('Evidence')
@Controller('v1')
export class EvidenceController {
  constructor(private readonly evidence: EvidenceService) {}

  @Post('backtest')
  @Documented('Run a query over stored items, without subscribing', ['subscribe'], {
    body: backtestRequest,
    answer: backtestAnswer,
  })
  async backtest(
    @Who() caller: Caller,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<BacktestAnswer> {
    return this.evidence.backtest(await readJson(backtestRequest, request), caller, leavingOf(reply));
  }

  @Post('why')
  @Documented('See which conditions of a query a stored item meets, with the values', ['subscribe'], {
    body: whyRequest,
    answer: whyAnswer,
  })
  async why(
    @Who() caller: Caller,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<WhyAnswer> {
    return this.evidence.why(await readJson(whyRequest, request), caller, leavingOf(reply));
  }
}
