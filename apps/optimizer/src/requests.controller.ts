import { Controller } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { DiskFull, LogUnavailable, NewerFormat } from '#common';
import {
  Refusal,
  REQUEST_PATTERN,
  type AnswerOf,
  type OptimizerApi,
  type Reply,
  type Request,
  type RequestOf,
  type SubscriptionInfo,
} from '#control';
import { TokensService } from './access/tokens.service.js';
import { UsageService } from './access/usage.service.js';
import { AuditService } from './audit/audit.service.js';
import { changeBy, isLogged, type LoggedName } from './audit/changes.js';
import { ConnectorsService } from './connectors/connectors.service.js';
import { DeliveriesService } from './connectors/deliveries.service.js';
import { SourcesService } from './connectors/sources.service.js';
import { DatasetsService } from './datasets/datasets.service.js';
import { IdempotencyService } from './idempotency.service.js';
import { NetworkService } from './network/network.service.js';
import { OptimizerSettings } from './optimizer-settings.js';
import { OverviewService } from './overview/overview.service.js';
import { PlansService } from './plans/plans.service.js';
import { PluginsService } from './plugins/plugins.service.js';
import { ExplainService } from './routing/explain.service.js';
import { StatisticsService } from './routing/statistics.service.js';
import { TopologyService } from './routing/topology.service.js';
import { StatementsService } from './statements/statements.service.js';
import { StreamUnitsService } from './streams/stream-units.service.js';
import { StreamsService } from './streams/streams.service.js';
import { SubscriptionsService } from './subscriptions/subscriptions.service.js';

/** All requests share one pattern, since on Kafka each pattern takes two topics. */
@Controller()
export class RequestsController {
  readonly #api: OptimizerApi;

  constructor(
    streams: StreamsService,
    units: StreamUnitsService,
    subscriptions: SubscriptionsService,
    idempotency: IdempotencyService,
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
    tokens: TokensService,
    usage: UsageService,
    private readonly audit: AuditService,
    private readonly settings: OptimizerSettings,
  ) {
    this.#api = {
      putStream: ({ name, settings, caller }) => streams.put(name, settings, caller),
      getStream: ({ name, caller }) => streams.get(name, caller),
      getReadableStream: ({ name, caller }) => streams.getReadable(name, caller),
      listStreams: ({ caller, ...page }) => streams.list(page, caller),
      noteStreamEnd: () => Promise.resolve(),
      deleteStream: ({ name, caller }) => streams.delete(name, caller),
      settleUnits: ({ topic, declarations }) => units.settle(topic, declarations),
      getStatistics: ({ name, caller }) => statistics.get(name, caller),
      putStatistics: (request) => statistics.put(request.name, request.statistics, request.isFixed, request.caller),
      explain: ({ request, caller }) => subscriptions.explain(request, caller),
      explainSubscription: ({ id, caller }) => subscriptions.explainRunning(id, caller),
      compile: ({ choice, caller }) => subscriptions.compile(choice, caller),
      subscribe: async ({ id, request, deliver, key, caller }) => {
        const make = (): Promise<SubscriptionInfo> =>
          overview.watch(request, caller, subscriptions.subscribe(id, request, deliver, caller));
        const made = key ? await subscriptions.get(await idempotency.once(key, id, make), caller) : await make();
        return { ...made, secrets: await deliveries.secretsOf(made.id) };
      },
      editSubscription: ({ id, edit, caller, ...changes }) => subscriptions.edit(id, edit, changes, caller),
      pauseSubscription: ({ id, isPaused, caller }) => subscriptions.pause(id, isPaused, caller),
      addDelivery: async ({ subscription, id, delivery, after, key, caller }) => {
        const add = (own: string): Promise<number> => deliveries.add(subscription, own, delivery, after, caller);
        const made = key ? await idempotency.once(key, id, () => add(id)) : id;
        // Adding a delivery that exists only finds its number.
        const number = await add(made);
        return { id: made, number, secret: (await deliveries.secretsOf(subscription))[number] };
      },
      putDelivery: ({ subscription, number, delivery, keepsSecret, caller }) =>
        deliveries.put(subscription, number, delivery, keepsSecret, caller),
      deleteDelivery: ({ subscription, number, caller }) => deliveries.delete(subscription, number, caller),
      locateDelivery: ({ subscription, number, caller }) => deliveries.locate(subscription, number, caller),
      orderDelivery: ({ subscription, number, id, action, caller }) =>
        deliveries.order(subscription, number, id, action, caller),
      putSource: ({ name, source, privacy, caller }) => sources.put(name, source, privacy, caller),
      getSource: ({ name, caller }) => sources.get(name, caller),
      listSources: ({ caller, ...page }) => sources.list(page, caller),
      deleteSource: ({ name, caller }) => sources.delete(name, caller),
      rejectsOf: ({ stream, caller }) => sources.rejectsOf(stream, caller),
      sourceSpec: ({ id }) => connectors.sourceSpec(id),
      deliverySpecs: ({ versions }) => connectors.deliverySpecs(versions),
      getSubscription: ({ id, caller }) => subscriptions.get(id, caller),
      failedSubscriptions: ({ ids }) => subscriptions.failedAmong(ids),
      listSubscriptions: ({ caller, ...page }) => subscriptions.list(page, caller),
      unsubscribe: ({ id, caller }) => subscriptions.unsubscribe(id, caller),
      members: ({ ids }) => network.members(ids),
      migrate: ({ id, peer, partition }) => network.migrate(id, peer, partition),
      drain: ({ peer }) => network.drain(peer),
      network: ({ caller }) => network.describe(caller),
      overview: ({ caller }) => overview.describe(caller),
      putLink: ({ from, to, bandwidth }) => topology.putLink({ from, to, bandwidth }),
      deleteLink: ({ from, to }) => topology.deleteLink(from, to),
      putCapacity: ({ peer, capacity }) => topology.putCapacity(peer, capacity),
      listFlows: ({ caller, ...page }) => explainer.listFlows(page, caller),
      publishPlugin: ({ upload, privacy, caller }) => plugins.publish(upload, privacy, caller),
      setPluginPrivacy: ({ name, privacy, caller }) => plugins.setPrivacy(name, privacy, caller),
      getPlugin: ({ label, caller }) => plugins.get(label, caller),
      listPlugins: ({ caller, ...page }) => plugins.list(page, caller),
      deletePlugin: ({ label, caller }) => plugins.delete(label, caller),
      pluginLog: ({ label, caller }) => plugins.log(label, caller),
      pluginPackage: ({ hash }) => plugins.packageOf(hash),
      prepareDataset: ({ caller, ...request }) => datasets.prepare(request, caller),
      putDataset: ({ caller, ...upload }) => datasets.put(upload, caller),
      setDatasetPrivacy: ({ caller, privacy, ...name }) => datasets.setPrivacy(name, privacy, caller),
      getDataset: ({ caller, ...name }) => datasets.get(name, caller),
      listDatasets: ({ kind, caller, ...page }) => datasets.list(kind, page, caller),
      deleteDataset: ({ caller, ...name }) => datasets.delete(name, caller),
      runStatement: ({ caller, ...request }) => statements.run(request, caller),
      installPlan: ({ caller, ...request }) => plans.install(request, caller),
      getPlan: ({ id, caller }) => plans.get(id, caller),
      listPlans: ({ caller, ...page }) => plans.list(page, caller),
      deletePlan: ({ id, caller }) => plans.delete(id, caller),
      exportPlan: ({ subscription, caller }) => subscriptions.exportPlan(subscription, caller),
      addToken: ({ grant }) => tokens.add(grant),
      getToken: ({ id }) => tokens.get(id),
      listTokens: (page) => tokens.list(page),
      revokeToken: ({ id }) => tokens.revoke(id),
      listConsumption: ({ caller }) => usage.list(caller),
      listAudit: (request) => audit.list(request),
      grants: ({ revision }) => tokens.grants(revision),
      heartbeat: (heartbeat) => network.heartbeat(heartbeat),
    };
  }

  @MessagePattern(REQUEST_PATTERN)
  async answer({ name, body }: Request): Promise<Reply> {
    try {
      if (!Object.hasOwn(this.#api, name))
        throw new Refusal(501, `This optimizer is too old to know the request "${name}".`);
      const answer = await this.#api[name](body as never);
      if (isLogged(name)) await this.#record(name, body as RequestOf<typeof name>, answer as AnswerOf<typeof name>);
      return { answer };
    } catch (error) {
      if (error instanceof Refusal) return { problem: error.problem };
      if (error instanceof DiskFull) return { problem: { status: 507, detail: error.explanation } };
      if (error instanceof NewerFormat) return { problem: { status: 500, detail: error.message } };
      this.settings.logger.error({ err: error, request: name }, 'a request failed');
      return {
        problem: {
          status: 503,
          detail: `The ${error instanceof LogUnavailable ? 'log' : 'catalogue'} can't be reached. Try again shortly.`,
        },
      };
    }
  }

  async #record(name: LoggedName, request: RequestOf<LoggedName>, answer: AnswerOf<LoggedName>): Promise<void> {
    const change = changeBy(name, request, answer);
    if (change) await this.audit.record(request.caller, change);
  }
}
