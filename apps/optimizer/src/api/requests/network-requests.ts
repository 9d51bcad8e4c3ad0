import { Injectable } from '@nestjs/common';
import type { OptimizerApi } from '#control';
import { RouteDescriber, TopologyService } from '../../planning/index.js';
import { ConnectorsService, HeartbeatReceiver, PlacementService } from '../../scheduling/index.js';
import { NetworkInfoService } from '../overview/network-info.service.js';
import { PluginAdminService } from '../uploads/plugin-admin.service.js';

/** Answers the peers, and the requests about peers, links and flows. */
@Injectable()
export class NetworkRequests {
  constructor(
    private readonly connectors: ConnectorsService,
    private readonly network: NetworkInfoService,
    private readonly heartbeats: HeartbeatReceiver,
    private readonly placement: PlacementService,
    private readonly topology: TopologyService,
    private readonly routes: RouteDescriber,
    private readonly plugins: PluginAdminService,
  ) {}

  readonly api = {
    heartbeat: async (heartbeat) => {
      const orders = await this.heartbeats.answer(heartbeat);
      this.plugins.hear(heartbeat);
      return orders;
    },
    members: ({ ids }) => this.heartbeats.members(ids),
    sourceSpec: ({ id }) => this.connectors.sourceSpec(id),
    deliverySpecs: ({ versions }) => this.connectors.deliverySpecs(versions),
    migrate: ({ id, peer, partition }) => this.placement.migrate(id, peer, partition),
    drain: ({ peer }) => this.placement.drain(peer),
    network: ({ caller }) => this.network.describe(caller),
    putLink: ({ from, to, bandwidth }) => this.topology.putLink({ from, to, bandwidth }),
    deleteLink: ({ from, to }) => this.topology.deleteLink(from, to),
    putCapacity: ({ peer, capacity }) => this.topology.putCapacity(peer, capacity),
    listFlows: ({ caller, ...page }) => this.routes.listFlows(page, caller),
  } satisfies Partial<OptimizerApi>;
}
