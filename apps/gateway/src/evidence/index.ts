import type { Type } from '@nestjs/common';
import { BacktestService } from './backtest.service.js';
import { EvidenceController } from './evidence.controller.js';
import { RehearsalsService } from './rehearsals.service.js';
import { WhyService } from './why.service.js';

export const EVIDENCE: { controllers: Type[]; providers: Type[] } = {
  controllers: [EvidenceController],
  providers: [RehearsalsService, BacktestService, WhyService],
};
