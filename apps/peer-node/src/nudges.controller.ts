import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { NUDGE_PATTERN } from '#control';
import { HeartbeatService } from './heartbeat.service.js';

@Controller()
export class NudgesController {
  constructor(private readonly heartbeat: HeartbeatService) {}

  @EventPattern(NUDGE_PATTERN)
  onNudge(): void {
    void this.heartbeat.beat();
  }
}
