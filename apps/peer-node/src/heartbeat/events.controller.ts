import { Controller } from '@nestjs/common';
import { EventPattern } from '@nestjs/microservices';
import { NUDGE_PATTERN, WORK_PATTERN } from '#control';
import { RemoteJobsService, type WorkMessage } from '../plugins/remote-jobs.service.js';
import { HeartbeatService } from './heartbeat.service.js';

/** Receives the events of the optimizer and of other peers. No handler awaits its work, which would delay the next. */
@Controller()
export class EventsController {
  constructor(
    private readonly heartbeat: HeartbeatService,
    private readonly work: RemoteJobsService,
  ) {}

  @EventPattern(NUDGE_PATTERN)
  onNudge(): void {
    void this.heartbeat.beat();
  }

  @EventPattern(WORK_PATTERN)
  onWork(message: WorkMessage): void {
    void this.work.receive(message);
  }
}
