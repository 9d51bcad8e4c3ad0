import { chainTo, type Flow } from '#planner';
import {
  findGroup,
  findMember,
  groupsOf,
  inputStreamsOf,
  keyOfFlow,
  routingOf,
  streamsReadBy,
} from '../../store/index.js';
import type { MemberRow, PipelineGroup, ReportCache, Snapshot, StreamRow } from '../../store/index.js';

/** A subscription, or a segment of a flow, that an exception has stopped on one partition. */
export interface MemberFailure {
  readonly member: string;
  readonly pipeline: string;
  readonly reason: string;
  /** Whether its output is closed, so that it can't be resumed. */
  readonly isFinal: boolean;
}

/** Reads from the peers' reports what has failed. */
export class FailureFinder {
  constructor(
    private readonly snapshot: Snapshot,
    private readonly reports: ReportCache,
  ) {}

  /** The subscription's own failures, and those of the flows whose every record it has read. */
  of({ id, starts }: MemberRow, group: PipelineGroup): MemberFailure[] {
    const { flows, routeEnds } = routingOf(this.snapshot, group.stream);
    return group.pipelines.flatMap(({ id: pipeline, partition }) => {
      const progress = this.reports.progress(pipeline, id);
      if (partition === null || !progress) return [];
      const { failure, isEnded = false, seen, expired } = progress;
      if (failure !== undefined) return [{ member: id, pipeline, reason: failure, isFinal: isEnded }];
      const position = starts[partition] + seen + expired;
      const range = routeEnds.get(id)?.legs.find(({ until }) => !until || position < until[partition]);
      if (isEnded || !range) return [];
      return chainTo(range.flow, flows).flatMap((flow) => this.#ofFlow(flow, group.stream, partition, position));
    });
  }

  /** Why a stream that the subscription reads, or one that such a stream is made from, gets no more items. */
  blockingReason(member: MemberRow, group: PipelineGroup): string | undefined {
    const { snapshot } = this;
    const streams = new Set(streamsReadBy(member, group, snapshot));
    for (const stream of streams) {
      const producer = findMember(stream.producer, snapshot);
      const failure = producer && this.of(...producer).at(0);
      if (failure) return `a query whose results it reads has failed: ${failure.reason}`;
      for (const input of inputStreamsOf(stream, snapshot)) streams.add(input);
    }
    return undefined;
  }

  #ofFlow(flow: Flow, stream: StreamRow, partition: number, position: number): MemberFailure[] {
    const segment = flow.segments.findLast(({ starts }) => starts[partition] <= position);
    const writer = findGroup(groupsOf(this.snapshot, stream), keyOfFlow(stream, flow));
    if (!segment || !writer) return [];
    const pipeline = writer.pipelines[partition].id;
    const { failure, isEnded = false, seen = 0, expired = 0 } = this.reports.progress(pipeline, segment.id) ?? {};
    const hasReadAll = position >= segment.starts[partition] + seen + expired;
    return failure !== undefined && hasReadAll
      ? [{ member: segment.id, pipeline, reason: failure, isFinal: isEnded }]
      : [];
  }
}
