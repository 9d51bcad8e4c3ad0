import type { Type } from '@nestjs/common';
import { FootprintController } from './footprint.controller.js';
import { FootprintService } from './footprint.service.js';
import { OverviewController } from './overview.controller.js';
import { OverviewService } from './overview.service.js';
import { PageController } from './page.controller.js';

export const MONITOR: { controllers: Type[]; providers: Type[] } = {
  controllers: [PageController, OverviewController, FootprintController],
  providers: [OverviewService, FootprintService],
};
