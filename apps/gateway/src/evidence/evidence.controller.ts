import { Controller, Post, Req } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import type { Caller } from '#control';
import { Who } from '../access/scopes.js';
import { ClientLeft } from '../http/client-left.js';
import { Documented } from '../http/documented.js';
import { readJson } from '../http/validate.js';
import {
  backtestAnswer,
  backtestRequest,
  whyAnswer,
  whyRequest,
  type BacktestAnswer,
  type WhyAnswer,
} from '../schemas/evidence-schemas.js';
import { EvidenceService } from './evidence.service.js';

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
    @ClientLeft() signal: AbortSignal,
  ): Promise<BacktestAnswer> {
    return this.evidence.backtest(await readJson(backtestRequest, request), caller, signal);
  }

  @Post('why')
  @Documented('See which conditions of a query a stored item meets, with the values', ['subscribe'], {
    body: whyRequest,
    answer: whyAnswer,
  })
  async why(
    @Who() caller: Caller,
    @Req() request: FastifyRequest,
    @ClientLeft() signal: AbortSignal,
  ): Promise<WhyAnswer> {
    return this.evidence.why(await readJson(whyRequest, request), caller, signal);
  }
}
