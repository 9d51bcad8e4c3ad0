import { Injectable } from '@nestjs/common';
import { MoreThan } from 'typeorm';
import { isAdmin, Refusal, type Caller, type ListPage, type PageRequest, type SubscriptionInfo } from '#control';
import { printPlan } from '#plan';
import type { RouteEnd } from '#planner';
import type { MemberProgress } from '#records';
import { viewOf } from '../../access/index.js';
import { fitInMessage } from '../../common/index.js';
import { ResultRetentionService } from '../../planning/index.js';
import { ConnectorsService, groupsBefore, StatusService } from '../../scheduling/index.js';
import {
  findGroupOf,
  findSubscriptionRow,
  identityWith,
  labelsOf,
  Metastore,
  PeerRegistry,
  routingOf,
  SubscriptionRow,
} from '../../store/index.js';
import type { ListedRow, Snapshot } from '../../store/index.js';
import { loadSummaries, summaryOf, type QuerySummary } from './query-summaries.js';

/** The lines of a printed plan. A window that merges another's panes is shown in the form in which it runs. */
export function planOf(lines: readonly string[], { remainder }: RouteEnd): string[] {
  const last = remainder ? printPlan(remainder.plan).slice(1) : [];
  return [...lines.slice(0, lines.length - last.length), ...last];
}

function routeEndOf(id: string, snapshot: Snapshot): RouteEnd {
  return routingOf(snapshot, findGroupOf(id, snapshot).stream).routeEnds.get(id) as RouteEnd;
}

/** Describes subscriptions as their users see them. */
@Injectable()
export class SubscriptionReader {
  constructor(
    private readonly metastore: Metastore,
    private readonly status: StatusService,
    private readonly connectors: ConnectorsService,
    private readonly resultRetention: ResultRetentionService,
    private readonly peers: PeerRegistry,
  ) {}

  async get(id: string, caller: Caller): Promise<SubscriptionInfo> {
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const row = await findSubscriptionRow(id, view, this.metastore.rows);
    return this.#infoOf(row, summaryOf(routeEndOf(row.id, snapshot), row.queries), snapshot, view);
  }

  async failedAmong(ids: readonly string[]): Promise<[id: string, last: MemberProgress][]> {
    return this.status.failedAmong(ids, await this.metastore.snapshot());
  }

  async list({ limit, after = '0' }: PageRequest, caller: Caller): Promise<ListPage<SubscriptionInfo>> {
    if (!/^\d{1,9}$/.test(after)) throw new Refusal(400, '"after" must be the "next" of the page before.');
    const snapshot = await this.metastore.snapshot();
    const view = viewOf(snapshot, caller);
    const { rows: manager } = this.metastore;
    const columns = manager.getRepository(SubscriptionRow).metadata.columns.map(({ propertyName }) => propertyName);
    const rows: ListedRow[] = await manager.find(SubscriptionRow, {
      select: { ...Object.fromEntries(columns.map((name) => [name, true])), queries: false, routeEnd: false },
      where: { serial: MoreThan(Number(after)), ...(!isAdmin(caller) && { owner: caller.owner }) },
      order: { serial: 'ASC' },
      take: limit + 1,
    });
    const page = rows.slice(0, limit);
    const known = page.filter(({ id }) => view.members.has(id));
    const routeEnds = known.map(({ id }) => routeEndOf(id, snapshot));
    const summaries = await loadSummaries(routeEnds, manager);
    const shown = known.filter(({ id }) => summaries.get(id));
    const items = fitInMessage(
      shown.map((row) => this.#infoOf(row, summaries.get(row.id) as QuerySummary, snapshot, view)),
    );
    const last = items.length < shown.length ? shown[items.length - 1] : page.at(-1);
    return { items, next: last === rows.at(-1) ? undefined : String(last?.serial) };
  }

  /** The state comes from the whole snapshot, but the route from the caller's view. */
  #infoOf(row: ListedRow, summary: QuerySummary, snapshot: Snapshot, view: Snapshot): SubscriptionInfo {
    const { id, request, starts, sides, results, origin } = row;
    const identity = identityWith(row, summary.layout);
    const group = findGroupOf(id, snapshot);
    const routeEnd = routeEndOf(id, view);
    const pipelines = [...groupsBefore(id, group, view), group].flatMap((own) => own.pipelines);
    const peers = [...new Set(pipelines.flatMap(({ peer }) => peer ?? []))].filter((peer) => !this.peers.isLost(peer));
    const { name, topic } = group.stream;
    const plan = planOf(summary.plan, routeEnd);
    return {
      ...identity,
      owner: row.owner ?? undefined,
      isShutOut: snapshot.shutOut.get(id)?.hasLostStream ?? false,
      request,
      stream: name,
      source: topic,
      starts,
      sides,
      results,
      retention: this.resultRetention.of(row),
      plan,
      peers,
      reused: routeEnd.decision.isReusing,
      plugins: labelsOf(group.plugins, snapshot.plugins),
      earlier: origin?.progress,
      deliveries: this.connectors.deliveriesOf(identity.id, snapshot),
      ...this.status.of(row, group, snapshot),
    };
  }
}
