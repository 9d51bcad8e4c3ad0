import { Module } from '@nestjs/common';
import { Housekeeper } from '../common/index.js';
import { StoreModule } from '../store/index.js';
import { AuditService } from './audit/audit.service.js';
import { EnforcementService } from './enforcement.service.js';
import { ResultMeter } from './metering/result-meter.js';
import { ResultQuotaService } from './metering/result-quota.service.js';
import { UsageService } from './metering/usage.service.js';
import { TokensService } from './tokens.service.js';

const EXPORTED = [TokensService, EnforcementService, ResultQuotaService, UsageService, AuditService];

/** Decides who may do what. It has the tokens, the rules of privacy, the quotas and the audit log. */
@Module({ imports: [StoreModule], providers: [...EXPORTED, ResultMeter, Housekeeper], exports: EXPORTED })
export class AccessModule {
  constructor(housekeeper: Housekeeper, tokens: TokensService, resultQuota: ResultQuotaService) {
    housekeeper.repeat('expiring tokens', () => tokens.expire());
    housekeeper.repeat('metering stored results', () => resultQuota.enforce());
  }
}
