import { Controller } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { Refusal, REQUEST_PATTERN, type OptimizerApi, type Reply, type Request } from '#control';
import { LogUnavailable } from '#log';
import { ConnectorsService } from './connectors/connectors.service.js';
import { DeliveriesService } from './connectors/deliveries.service.js';
import { SourcesService } from './connectors/sources.service.js';
import { DatasetsService } from './datasets/datasets.service.js';
import { NetworkService } from './network/network.service.js';
import { OptimizerSettings } from './optimizer-settings.js';
import { OverviewService } from './overview/overview.service.js';
import { PlansService } from './plans/plans.service.js';
import { PluginsService } from './plugins/plugins.service.js';
import { ExplainService } from './routing/explain.service.js';
import { StatisticsService } from './routing/statistics.service.js';
import { TopologyService } from './routing/topology.service.js';
import { StatementsService } from './statements/statements.service.js';
import { StreamsService } from './streams/streams.service.js';
import { SubscriptionsService } from './subscriptions/subscriptions.service.js';

/** All requests share one pattern, since on Kafka each pattern takes two topics. */
@Controller()
export class RequestsController {
  readonly #api: OptimizerApi;

  constructor(
    streams: StreamsService,
    subscriptions: SubscriptionsService,
    network: NetworkService,
    topology: TopologyService,
    statistics: StatisticsService,
    explainer: ExplainService,
    plugins: PluginsService,
    plans: PlansService,
    datasets: DatasetsService,
    statements: StatementsService,
    connectors: ConnectorsService,
    sources: SourcesService,
    deliveries: DeliveriesService,
    overview: OverviewService,
    private readonly settings: OptimizerSettings,
  ) {
    this.#api = {
      putStream: ({ name, settings }) => streams.put(name, settings),
      getStream: ({ name }) => streams.get(name),
      listStreams: (page) => streams.list(page),
      deleteStream: ({ name }) => streams.delete(name),
      getStatistics: ({ name }) => statistics.get(name),
      putStatistics: (request) => statistics.put(request.name, request.statistics, request.isFixed),
      explain: (request) => subscriptions.explain(request),
      explainSubscription: ({ id }) => subscriptions.explainRunning(id),
      compile: (choice) => subscriptions.compile(choice),
      subscribe: ({ id, request, deliver }) => overview.watch(request, subscriptions.subscribe(id, request, deliver)),
      editSubscription: ({ id, edit, query }) => subscriptions.edit(id, edit, query),
      pauseSubscription: ({ id, isPaused }) => subscriptions.pause(id, isPaused),
      addDelivery: ({ subscription, id, delivery, after }) => deliveries.add(subscription, id, delivery, after),
      putDelivery: (request) =>
        deliveries.put(request.subscription, request.number, request.delivery, request.keepsSecret),
      deleteDelivery: ({ subscription, number }) => deliveries.delete(subscription, number),
      putSource: ({ name, source }) => sources.put(name, source),
      getSource: ({ name }) => sources.get(name),
      listSources: (page) => sources.list(page),
      deleteSource: ({ name }) => sources.delete(name),
      rejectsOf: ({ stream }) => sources.rejectsOf(stream),
      connector: ({ id }) => connectors.specOf(id),
      getSubscription: ({ id }) => subscriptions.get(id),
      listSubscriptions: (page) => subscriptions.list(page),
      unsubscribe: ({ id }) => subscriptions.unsubscribe(id),
      members: ({ ids }) => network.members(ids),
      migrate: ({ id, peer, partition }) => network.migrate(id, peer, partition),
      drain: ({ peer }) => network.drain(peer),
      network: () => network.describe(),
      overview: () => overview.describe(),
      putLink: (link) => topology.putLink(link),
      deleteLink: ({ from, to }) => topology.deleteLink(from, to),
      putCapacity: ({ peer, capacity }) => topology.putCapacity(peer, capacity),
      listFlows: (page) => explainer.listFlows(page),
      publishPlugin: (upload) => plugins.publish(upload),
      getPlugin: ({ label }) => plugins.get(label),
      listPlugins: (page) => plugins.list(page),
      deletePlugin: ({ label }) => plugins.delete(label),
      pluginLog: ({ label }) => plugins.log(label),
      pluginPackage: ({ hash }) => plugins.packageOf(hash),
      prepareDataset: ({ kind }) => datasets.prepare(kind),
      putDataset: (upload) => datasets.put(upload),
      getDataset: (name) => datasets.get(name),
      listDatasets: ({ kind, ...page }) => datasets.list(kind, page),
      deleteDataset: (name) => datasets.delete(name),
      runStatement: (request) => statements.run(request),
      installPlan: (request) => plans.install(request),
      getPlan: ({ id }) => plans.get(id),
      listPlans: (page) => plans.list(page),
      deletePlan: ({ id }) => plans.delete(id),
      exportPlan: ({ subscription }) => subscriptions.exportPlan(subscription),
      heartbeat: (heartbeat) => network.heartbeat(heartbeat),
    };
  }

  @MessagePattern(REQUEST_PATTERN)
  async answer({ name, body }: Request): Promise<Reply> {
    try {
      if (!Object.hasOwn(this.#api, name))
        throw new Refusal(501, `This optimizer is too old to know the request "${name}".`);
      return { answer: await this.#api[name](body as never) };
    } catch (error) {
      if (error instanceof Refusal) return { problem: error.problem };
      this.settings.logger.error({ err: error, request: name }, 'a request failed');
      return {
        problem: {
          status: 503,
          detail: `The ${error instanceof LogUnavailable ? 'log' : 'catalogue'} can't be reached. Try again shortly.`,
        },
      };
    }
  }
}
