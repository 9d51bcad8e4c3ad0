import type { Type } from '@nestjs/common';
import { EvidenceController } from './evidence.controller.js';
import { EvidenceService } from './evidence.service.js';

export const EVIDENCE: { controllers: Type[]; providers: Type[] } = {
  controllers: [EvidenceController],
  providers: [EvidenceService],
};
