import { Injectable } from '@nestjs/common';
import type { Heartbeat, Orders } from '#control';
import type { Member } from '#runtime';
import { Metastore, PeerRegistry, ReportCache, TrafficMeter } from '../../store/index.js';
import { membersOf } from './members-of.js';
import { OrdersService } from './orders.service.js';

/** Takes in the peers' heartbeats, and tells the peers what to run. */
@Injectable()
export class HeartbeatReceiver {
  constructor(
    private readonly metastore: Metastore,
    private readonly peers: PeerRegistry,
    private readonly reports: ReportCache,
    private readonly meter: TrafficMeter,
    private readonly orders: OrdersService,
  ) {}

  /** A peer says what it runs, and hears how that should change. The next heartbeat makes up for a lost one. */
  async answer(heartbeat: Heartbeat): Promise<Orders> {
    const sender = this.peers.hear(heartbeat);
    const snapshot = await this.metastore.snapshot();
    if (sender) for (const listener of [this.reports, this.meter]) listener.post(heartbeat, snapshot);
    return {
      ...(sender ? this.orders.pageFor(heartbeat, snapshot) : { cursor: '', isFirst: true, changes: [] }),
      term: this.metastore.term,
      helpers: this.peers.available(),
      isDraining: sender?.isDraining ?? false,
      isReplaced: !sender,
    };
  }

  async members(ids: readonly string[]): Promise<(Member | null)[]> {
    return membersOf(ids, await this.metastore.snapshot(), this.metastore.rows);
  }
}
