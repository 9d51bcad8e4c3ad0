import { Injectable } from '@nestjs/common';
import type { SubscriptionInfo } from '#control';
import { sumProgress } from '#records';
import type { Group, MemberRow } from '../catalogue/snapshot.js';
import { PeerRegistry } from '../network/peer-registry.js';
import { ReportBoard } from '../network/report-board.js';

type Status = Pick<SubscriptionInfo, 'state' | 'reason' | 'progress'>;

/** A subscription's state, from the catalogue and the peers' reports. */
@Injectable()
export class StatusService {
  constructor(
    private readonly peers: PeerRegistry,
    private readonly board: ReportBoard,
  ) {}

  of({ id, hasFallback }: MemberRow, { pipelines, requires, stream }: Group): Status {
    const parts = pipelines.flatMap((pipeline) => this.board.progress(pipeline.id, id) ?? []);
    const progress = sumProgress(parts);
    const isComplete = parts.length === stream.settings.partitions;
    if (progress.failure !== undefined) return { state: 'failed', reason: progress.failure, progress };
    if (progress.isEnded && isComplete) return { state: 'ended', progress };
    if (this.peers.isSettled && this.peers.alive().length === 0)
      return { state: 'stalled', reason: 'no peer is up', progress };
    const trouble = pipelines.map((pipeline) => this.board.report(pipeline)?.trouble).find(Boolean);
    if (trouble) return { state: 'stalled', reason: trouble, progress };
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
