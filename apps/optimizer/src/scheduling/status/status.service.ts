import { Injectable } from '@nestjs/common';
import type { SubscriptionInfo } from '#control';
import { chainTo, inputOf } from '#planner';
import { sumProgress, type MemberProgress } from '#records';
import {
  findGroup,
  findMember,
  groupsOf,
  keyOfFlow,
  PeerRegistry,
  ReportCache,
  routingOf,
  rowIdOf,
} from '../../store/index.js';
import type { MemberRow, PipelineGroup, Snapshot } from '../../store/index.js';
import { FailureFinder } from './failures.js';

type Status = Pick<SubscriptionInfo, 'state' | 'reason' | 'progress'>;

/** The groups that write the flows on a subscription's route. */
export function groupsBefore(id: string, { stream }: PipelineGroup, snapshot: Snapshot): PipelineGroup[] {
  const { flows, routeEnds } = routingOf(snapshot, stream);
  const routeEnd = routeEnds.get(id);
  const chain = routeEnd ? chainTo(inputOf(routeEnd), flows) : [];
  if (chain.length === 0) return [];
  const groups = groupsOf(snapshot, stream);
  return chain.flatMap((flow) => findGroup(groups, keyOfFlow(stream, flow)) ?? []);
}

/** Works out a subscription's state from the snapshot and the peers' reports. */
@Injectable()
export class StatusService {
  constructor(
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
  ) {}

  /** Picks the failed subscriptions from these public ids. Their progress counts earlier queries' results too. */
  failedAmong(publicIds: readonly string[], snapshot: Snapshot): [id: string, last: MemberProgress][] {
    return publicIds.flatMap((id): [string, MemberProgress][] => {
      const found = findMember(rowIdOf(id, snapshot), snapshot);
      if (!found || new FailureFinder(snapshot, this.reports).of(...found).length === 0) return [];
      const [member, group] = found;
      const { reason, progress } = this.of(member, group, snapshot);
      const emitted = progress.emitted + (member.origin?.progress.emitted ?? 0);
      return [[id, { ...progress, emitted, failure: reason }]];
    });
  }

  of(member: MemberRow, group: PipelineGroup, snapshot: Snapshot): Status {
    const { id, hasFallback, isPaused } = member;
    const { pipelines, requires, stream } = group;
    const parts = pipelines
      .filter(({ partition }) => partition !== null)
      .flatMap((pipeline) => this.reports.progress(pipeline.id, id) ?? []);
    const progress = sumProgress(parts);
    const isComplete = parts.length === stream.settings.partitions;
    const finder = new FailureFinder(snapshot, this.reports);
    const failure = finder.of(member, group).at(0);
    if (failure) return { state: 'failed', reason: failure.reason, progress };
    if (progress.isEnded && isComplete) return { state: 'ended', progress };
    const shutOut = snapshot.shutOut.get(id);
    if (shutOut) return { state: 'paused', reason: shutOut.reason, progress };
    if (isPaused) return { state: 'paused', progress };
    if (this.peers.isNoneUp) return { state: 'stalled', reason: 'no peer is up', progress };
    const trouble = [...groupsBefore(id, group, snapshot), group]
      .flatMap((own) => own.pipelines)
      .map((pipeline) => this.reports.report(pipeline)?.trouble)
      .find(Boolean);
    if (trouble) return { state: 'stalled', reason: trouble, progress };
    const blocked = finder.blockingReason(member, group);
    if (blocked) return { state: 'stalled', reason: blocked, progress };
    if (pipelines.some(({ isFallback, partition }) => isFallback && partition !== null)) {
      const reason = `no peer that is up has the labels ${requires.join(', ')}`;
      return { state: hasFallback ? 'fallback' : 'stalled', reason, progress };
    }
    return { state: isComplete ? 'running' : 'starting', progress };
  }
}
