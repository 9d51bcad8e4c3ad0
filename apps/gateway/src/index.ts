import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { OptimizerClient, type Refusal } from '#control';
import { Log } from '#log';
import { Gate } from './access/gate.js';
import { ScopeGuard } from './access/scopes.js';
import { ValidTokens } from './access/valid-tokens.js';
import { DeliveriesController } from './connectors/deliveries.controller.js';
import { RejectsController } from './connectors/rejects.controller.js';
import { SetAsideController } from './connectors/set-aside.controller.js';
import { SetAsideService } from './connectors/set-aside.service.js';
import { SourcesController } from './connectors/sources.controller.js';
import { DATASET_CONTROLLERS } from './datasets/datasets.controller.js';
import { UploadsService } from './datasets/uploads.service.js';
import { EvidenceController } from './evidence/evidence.controller.js';
import { EvidenceService } from './evidence/evidence.service.js';
import { GatewaySettings } from './gateway-settings.js';
import { GatewayThreads } from './gateway-threads.js';
import { limitConnections } from './http/connections.js';
import { ProblemFilter, sendProblem } from './http/problem.filter.js';
import { FootprintController } from './monitor/footprint.controller.js';
import { OverviewFeedService } from './monitor/overview-feed.service.js';
import { OverviewController } from './monitor/overview.controller.js';
import { PageController } from './monitor/page.controller.js';
import { Metrics } from './network/metrics.js';
import { NetworkStatusService } from './network/network-status.service.js';
import { NetworkController } from './network/network.controller.js';
import { CodebasesService } from './plans/codebases.service.js';
import { PlansController } from './plans/plans.controller.js';
import { PackagesService } from './plugins/packages.service.js';
import { PluginsController } from './plugins/plugins.controller.js';
import { ScriptsService } from './statements/scripts.service.js';
import { StatementsController } from './statements/statements.controller.js';
import { IngestService } from './streams/ingest.service.js';
import { StreamsController } from './streams/streams.controller.js';
import { GatewayStreamsService } from './streams/streams.service.js';
import { ResultsService } from './subscriptions/results.service.js';
import { SubscriptionsController } from './subscriptions/subscriptions.controller.js';
import { GatewaySubscriptionsService } from './subscriptions/subscriptions.service.js';
import { AuditController } from './tokens/audit.controller.js';
import { TokensController } from './tokens/tokens.controller.js';
import { HeldBodies } from './uploads/held-bodies.js';

export type { GatewaySettings };

/** How long a client may take to send a request. A response has no time limit. */
const REQUEST_TIMEOUT_MS = 10 * 60_000;

interface Gateway {
  readonly url: string;
  close(): Promise<void>;
}

@Module({
  controllers: [
    StreamsController,
    SubscriptionsController,
    DeliveriesController,
    SetAsideController,
    SourcesController,
    RejectsController,
    StatementsController,
    PluginsController,
    PlansController,
    ...DATASET_CONTROLLERS,
    NetworkController,
    TokensController,
    AuditController,
    EvidenceController,
    PageController,
    OverviewController,
    FootprintController,
  ],
  providers: [
    GatewayStreamsService,
    IngestService,
    GatewaySubscriptionsService,
    SetAsideService,
    ResultsService,
    ScriptsService,
    PackagesService,
    CodebasesService,
    UploadsService,
    NetworkStatusService,
    Metrics,
    GatewayThreads,
    HeldBodies,
    EvidenceService,
    OverviewFeedService,
  ],
})
class GatewayModule {}

function createAdapter(tokens: ValidTokens, { token, maxConnections }: GatewaySettings): FastifyAdapter {
  const adapter = new FastifyAdapter({
    forceCloseConnections: true,
    requestTimeout: REQUEST_TIMEOUT_MS,
    exposeHeadRoutes: false,
    routerOptions: { maxParamLength: 1000 },
    frameworkErrors: ({ message }: Error, _: unknown, reply: FastifyReply) =>
      sendProblem(reply, { status: 400, detail: message }),
  });
  const fastify = adapter.getInstance();
  // Controllers read bodies themselves, as streams.
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', (_, __, done) => done(null));
  limitConnections(fastify, maxConnections);
  const gate = new Gate(tokens, token);
  fastify.decorateRequest('caller');
  fastify.addHook('onRequest', (request, reply, done) => {
    gate.admit(request, reply).then(
      () => done(),
      ({ problem }: Refusal) => sendProblem(reply, problem),
    );
  });
  return adapter;
}

export async function startGateway(log: Log, optimizer: OptimizerClient, settings: GatewaySettings): Promise<Gateway> {
  const tokens = new ValidTokens(optimizer);
  const providers = [
    { provide: ValidTokens, useValue: tokens },
    { provide: Log, useValue: log },
    { provide: OptimizerClient, useValue: optimizer },
    { provide: GatewaySettings, useValue: settings },
  ];
  const options = { logger: false as const, bodyParser: false, abortOnError: false };
  const app = await NestFactory.create<NestFastifyApplication>(
    { module: GatewayModule, providers },
    createAdapter(tokens, settings),
    options,
  );
  app.useGlobalFilters(new ProblemFilter(settings.logger));
  app.useGlobalGuards(new ScopeGuard());
  const about = new DocumentBuilder()
    .setTitle('StarGlobe')
    .setVersion(settings.version)
    .addBearerAuth({ type: 'http', bearerFormat: undefined })
    .build();
  SwaggerModule.setup('docs', app, () => SwaggerModule.createDocument(app, about), {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'StarGlobe',
  });
  await app.listen(settings.port, settings.host);
  const renewing = tokens.keepFresh();
  return { url: await app.getUrl(), close: () => (renewing.unsubscribe(), app.close()) };
}
