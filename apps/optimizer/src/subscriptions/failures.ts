import { chainTo, type Flow } from '#planner';
import type { StreamRow } from '../store/entities.js';
import { findGroup, groupOfMember, groupsOf, inputsOf, keyOfFlow, streamsReadBy } from '../store/groups.js';
import type { MemberRow } from '../store/members.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import type { ReportBoard } from '../network/report-board.js';
import { routingOf } from '../routing/situations.js';

/** A subscription, or a segment of a flow, that an exception has stopped on one partition. */
export interface Failure {
  readonly member: string;
  readonly pipeline: string;
  readonly reason: string;
  /** Its output is closed, so it can't be resumed. */
  readonly isFinal: boolean;
}

/** Reads from the peers' reports what has failed. */
export class FailureFinder {
  constructor(
    private readonly snapshot: Snapshot,
    private readonly board: ReportBoard,
  ) {}

  /** The subscription's own failures, and those of the flows whose every record it has read. */
  of({ id, starts }: MemberRow, group: Group): Failure[] {
    const { flows, sinks } = routingOf(this.snapshot, group.stream);
    return group.pipelines.flatMap(({ id: pipeline, partition }) => {
      const progress = this.board.progress(pipeline, id);
      if (partition === null || !progress) return [];
      const { failure, isEnded = false, seen, expired } = progress;
      if (failure !== undefined) return [{ member: id, pipeline, reason: failure, isFinal: isEnded }];
      const position = starts[partition] + seen + expired;
      const leg = sinks.get(id)?.legs.find(({ until }) => !until || position < until[partition]);
      if (isEnded || !leg) return [];
      return chainTo(leg.flow, flows).flatMap((flow) => this.#ofFlow(flow, group.stream, partition, position));
    });
  }

  /** Why a stream that the subscription reads, or one that such a stream is made from, gets no more items. */
  blockingReason(member: MemberRow, group: Group): string | undefined {
    const { snapshot } = this;
    const streams = new Set(streamsReadBy(member, group, snapshot));
    for (const stream of streams) {
      const producer = snapshot.members.get(stream.producer ?? '');
      const producerGroup = groupOfMember(stream.producer ?? '', snapshot);
      if (!producer || !producerGroup) continue;
      const failure = this.of(producer, producerGroup).at(0);
      if (failure) return `a query whose results it reads has failed: ${failure.reason}`;
      for (const input of inputsOf(stream, snapshot)) streams.add(input);
    }
    return undefined;
  }

  #ofFlow(flow: Flow, stream: StreamRow, partition: number, position: number): Failure[] {
    const segment = flow.segments.findLast(({ starts }) => starts[partition] <= position);
    const writer = findGroup(groupsOf(this.snapshot, stream), keyOfFlow(stream, flow));
    if (!segment || !writer) return [];
    const pipeline = writer.pipelines[partition].id;
    const { failure, isEnded = false, seen = 0, expired = 0 } = this.board.progress(pipeline, segment.id) ?? {};
    const hasReadAll = position >= segment.starts[partition] + seen + expired;
    return failure !== undefined && hasReadAll
      ? [{ member: segment.id, pipeline, reason: failure, isFinal: isEnded }]
      : [];
  }
}
