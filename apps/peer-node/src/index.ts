import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { CustomTransportStrategy, MicroserviceOptions } from '@nestjs/microservices';
import { firstValueFrom } from 'rxjs';
import { OptimizerClient } from '#control';
import { Log } from '#log';
import { AssignmentsService } from './orders/assignments.service.js';
import { HeartbeatService } from './heartbeat/heartbeat.service.js';
import { EventsController } from './heartbeat/events.controller.js';
import { PeerSettings } from './peer-settings.js';
import { PipelinesService } from './pipelines/pipelines.service.js';
import { SandboxService } from './plugins/sandbox.service.js';
import { RemoteJobsService } from './plugins/remote-jobs.service.js';

export { PipelineThreads } from './threads/pipeline-threads.js';

interface PeerNode {
  /** Resolves when a newer process has taken this peer's id. The pipelines have stopped by then. */
  readonly replaced: Promise<void>;
  /** Hands the pipelines over to other peers. */
  leave(): Promise<void>;
  close(): Promise<void>;
}

@Module({
  controllers: [EventsController],
  providers: [SandboxService, RemoteJobsService, AssignmentsService, PipelinesService, HeartbeatService],
})
class PeerModule {}

export async function startPeer(
  log: Log,
  optimizer: OptimizerClient,
  strategy: CustomTransportStrategy,
  settings: PeerSettings,
): Promise<PeerNode> {
  const providers = [
    { provide: Log, useValue: log },
    { provide: OptimizerClient, useValue: optimizer },
    { provide: PeerSettings, useValue: settings },
  ];
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(
    { module: PeerModule, providers },
    { strategy, logger: false, abortOnError: false },
  );
  await app.listen();
  const heartbeat = app.get(HeartbeatService);
  return { replaced: firstValueFrom(heartbeat.replaced), leave: () => heartbeat.leave(), close: () => app.close() };
}
