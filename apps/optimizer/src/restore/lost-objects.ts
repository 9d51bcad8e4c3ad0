import { datasetsOf, type DatasetName } from '#plan';
import type { Flow, RouteEnd } from '#planner';
import { findDataset, groupsOf, publicIdOf, segmentTopics } from '../store/index.js';
import type { DatasetRow, DeliveryRow, Snapshot, SourceRow, StreamRow, SubscriptionRow } from '../store/index.js';
import type { LogSurvey } from './log-survey.js';

/** The things that a restored metastore has but the log lacks, since they were removed after the dump. */
export class LostObjects {
  readonly streams = new Set<StreamRow>();
  readonly subscriptions = new Set<SubscriptionRow>();
  readonly datasets: readonly DatasetRow[];
  readonly sources: readonly SourceRow[];
  readonly deliveries: readonly DeliveryRow[];
  /**
   * The ids of the lost flows. A flow is lost with any of its segments. It is lost with an input too, unless it runs a
   * query, whose state is worth keeping.
   */
  readonly flows = new Set<string>();
  readonly #keptDatasets: readonly DatasetRow[];

  constructor(
    private readonly snapshot: Snapshot,
    subscriptions: readonly SubscriptionRow[],
    private readonly survey: LogSurvey,
  ) {
    const { topics } = survey;
    this.datasets = snapshot.datasets.filter(({ topic }) => !topics.has(topic));
    this.#keptDatasets = snapshot.datasets.filter(({ topic }) => topics.has(topic));
    this.#findStreamsAndSubscriptions(subscriptions);
    this.sources = [...snapshot.sources.values()].filter(
      ({ pipeline, definition }) => !topics.has(pipeline) || !this.#hasStream(definition.stream),
    );
    const publicIds = new Set([...this.subscriptions].map(({ id }) => publicIdOf(id, snapshot)));
    this.deliveries = [...snapshot.deliveries].filter(
      ({ subscription, pipeline, topic }) =>
        publicIds.has(subscription) || !topics.has(pipeline) || (topic !== null && !topics.has(topic)),
    );
    for (const stream of snapshot.streams.values()) this.#findFlows(stream);
  }

  /** The first of these catalogues and regions that has no version left to read. */
  missingAmong(names: readonly DatasetName[]): DatasetName | undefined {
    return names.find((name) => !findDataset(name, this.#keptDatasets));
  }

  hasLostInput({ legs }: Flow | RouteEnd): boolean {
    return legs.some(({ flow }) => this.flows.has(flow ?? ''));
  }

  #hasStream(name: string): boolean {
    const stream = this.snapshot.streams.get(name);
    return stream !== undefined && !this.streams.has(stream);
  }

  /** A subscription is lost with any stream that it reads, and a named stream with its subscription. */
  #findStreamsAndSubscriptions(subscriptions: readonly SubscriptionRow[]): void {
    const { topics } = this.survey;
    for (let known = -1; known < this.streams.size + this.subscriptions.size;) {
      known = this.streams.size + this.subscriptions.size;
      for (const row of subscriptions)
        if (!topics.has(row.results) || [row, ...row.sides].some(({ stream }) => !this.#hasStream(stream)))
          this.subscriptions.add(row);
      const ids = new Set([...this.subscriptions].map(({ id }) => id));
      for (const stream of this.snapshot.streams.values())
        if (!topics.has(stream.topic) || ids.has(stream.producer ?? '')) this.streams.add(stream);
    }
  }

  #findFlows(stream: StreamRow): void {
    const { snapshot, survey } = this;
    const flows = [...(snapshot.routings.get(stream.name)?.flows.values() ?? [])];
    if (flows.length === 0) return;
    const topicOf = segmentTopics(stream, groupsOf(snapshot, stream));
    const isWhole = (flow: Flow): boolean =>
      flow.segments.every(
        (segment) =>
          survey.topics.has(topicOf(flow, segment)) && survey.traceOf(segment.id, stream.settings.partitions),
      ) && !(flow.head ? this.missingAmong(datasetsOf(flow.head.query)) : this.hasLostInput(flow));
    for (let known = -1; known < this.flows.size;) {
      known = this.flows.size;
      for (const flow of flows) if (!isWhole(flow)) this.flows.add(flow.id);
    }
  }
}
