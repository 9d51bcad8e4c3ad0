import { Injectable } from '@nestjs/common';
import type { SubscriptionInfo } from '#control';
import { chainTo, inputOf } from '#planner';
import { sumProgress, type Progress } from '#records';
import { findGroup, groupOfMember, groupsOf, keyOfFlow, rowIdOf } from '../store/groups.js';
import type { MemberRow } from '../store/members.js';
import type { Group, Snapshot } from '../store/snapshot.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';
import { routingOf } from '../routing/situations.js';
import { FailureFinder, type Failure } from './failures.js';

type Status = Pick<SubscriptionInfo, 'state' | 'reason' | 'progress'>;

/** The groups that write the flows on a subscription's route. */
export function groupsBefore(id: string, { stream }: Group, snapshot: Snapshot): Group[] {
  const { flows, sinks } = routingOf(snapshot, stream);
  const sink = sinks.get(id);
  const chain = sink ? chainTo(inputOf(sink), flows) : [];
  if (chain.length === 0) return [];
  const groups = groupsOf(snapshot, stream);
  return chain.flatMap((flow) => findGroup(groups, keyOfFlow(stream, flow)) ?? []);
}

/** A subscription's state, from the catalogue and the peers' reports. */
@Injectable()
export class StatusService {
  constructor(
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
  ) {}

  failuresOf(id: string, snapshot: Snapshot): Failure[] {
    const member = snapshot.members.get(id);
    const group = groupOfMember(id, snapshot);
    return member && group ? new FailureFinder(snapshot, this.board).of(member, group) : [];
  }

  /** Those that have failed, by the ids that users know. Their progress counts the results of earlier queries too. */
  failedAmong(publicIds: readonly string[], snapshot: Snapshot): [id: string, last: Progress][] {
    return publicIds.flatMap((id): [string, Progress][] => {
      const member = snapshot.members.get(rowIdOf(id, snapshot));
      const group = member && groupOfMember(member.id, snapshot);
      if (!member || !group || new FailureFinder(snapshot, this.board).of(member, group).length === 0) return [];
      const { reason, progress } = this.of(member, group, snapshot);
      const emitted = progress.emitted + (member.origin?.progress.emitted ?? 0);
      return [[id, { ...progress, emitted, failure: reason }]];
    });
  }

  of(member: MemberRow, group: Group, snapshot: Snapshot): Status {
    const { id, hasFallback, isPaused } = member;
    const { pipelines, requires, stream } = group;
    const parts = pipelines
      .filter(({ partition }) => partition !== null)
      .flatMap((pipeline) => this.board.progress(pipeline.id, id) ?? []);
    const progress = sumProgress(parts);
    const isComplete = parts.length === stream.settings.partitions;
    const finder = new FailureFinder(snapshot, this.board);
    const failure = finder.of(member, group).at(0);
    if (failure) return { state: 'failed', reason: failure.reason, progress };
    if (progress.isEnded && isComplete) return { state: 'ended', progress };
    const shutOut = snapshot.shutOut.get(id);
    if (shutOut) return { state: 'paused', reason: shutOut.reason, progress };
    if (isPaused) return { state: 'paused', progress };
    if (this.peers.isSettled && this.peers.alive().length === 0)
      return { state: 'stalled', reason: 'no peer is up', progress };
    const trouble = [...groupsBefore(id, group, snapshot), group]
      .flatMap((own) => own.pipelines)
      .map((pipeline) => this.board.report(pipeline)?.trouble)
      .find(Boolean);
    if (trouble) return { state: 'stalled', reason: trouble, progress };
    const blocked = finder.blockingReason(member, group);
    if (blocked) return { state: 'stalled', reason: blocked, progress };
    if (pipelines.some(({ isFallback, partition }) => isFallback && partition !== null)) {
      return {
        state: hasFallback ? 'fallback' : 'stalled',
        reason: `no peer that is up has the labels ${requires.join(', ')}`,
        progress,
      };
    }
    return { state: isComplete ? 'running' : 'starting', progress };
  }
}
