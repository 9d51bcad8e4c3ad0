import { addAbortListener, once } from 'node:events';
import { openConnector, type PeerContext } from '#connectors';
import { unitsAdmission, type ConnectorSpec } from '#control';
import { RelayedSchemas } from '#formats';
import { Pipeline, type PipelineServices, type TimeShares } from '#runtime';
import { byReference, type Remote } from '#threads';
import type { DatasetCache } from './dataset-cache.js';
import { OrdersCopy, type LoadedOrders } from './orders-copy.js';
import { hostFor } from './plugin-host.js';
import type { PeerServices, PipelineJob } from './protocol.js';
import type { VitalSigns } from './vital-signs.js';

/** What the pipelines of one thread have in common. */
interface ThreadParts {
  readonly shares: TimeShares;
  readonly datasets: DatasetCache;
  readonly signs: VitalSigns;
}

/** Ignores the failure of a call that nobody waits for. Such a call fails only when the pipeline has ended. */
function send(call: Promise<unknown>): void {
  call.catch(() => undefined);
}

function pipelineServicesOf(services: Remote<PeerServices>): PipelineServices {
  const { read, extent, commit, loadCommon, reserve, openConnector: open, closeConnector, endStream } = services;
  const loadMembers: PipelineServices['loadMembers'] = (members, receiver) =>
    services.loadMembers(members, byReference(receiver));
  return { read, extent, commit, loadCommon, loadMembers, reserve, openConnector: open, closeConnector, endStream };
}

function peerContextOf({ folders, hasSchemas }: PipelineJob, services: Remote<PeerServices>): PeerContext {
  return {
    folders,
    schemas: hasSchemas ? new RelayedSchemas(services.lookUpSchema) : undefined,
    unitsAdmissionOf: (topic) => unitsAdmission(services.settleUnits, topic),
  };
}

async function receiveOrders(orders: OrdersCopy, services: Remote<PeerServices>, end: AbortSignal): Promise<void> {
  for (let change = await services.nextChange(end); change && !end.aborted; change = await services.nextChange(end))
    orders.apply(change);
}

export async function runPipeline(
  job: PipelineJob,
  services: Remote<PeerServices>,
  stop: AbortSignal,
  { shares, datasets, signs }: ThreadParts,
): Promise<void> {
  const orders = new OrdersCopy(datasets, (source, reason) => send(services.noteLoadFailure(source, reason)));
  let followed: LoadedOrders | undefined;
  const mustStop = (member: string): boolean =>
    stop.aborted || (followed !== undefined && orders.isStoppedSince(followed, member));
  const peer = peerContextOf(job, services);
  const pipeline = await Pipeline.open<ConnectorSpec>(pipelineServicesOf(services), {
    ...job,
    shares,
    mustStop,
    hostFor: (member) => hostFor(member, services, () => mustStop(member.id)),
    openConnector: (spec, context) => openConnector(spec, context, peer),
    onRun: (member) => (signs.member = member),
    onFault: (member, { stack, message }) => send(services.noteFault(member, stack ?? message)),
  });
  const end = new AbortController();
  send(receiveOrders(orders, services, end.signal));
  addAbortListener(stop, () => orders.wake());
  try {
    while (!stop.aborted) {
      const { current, changed } = orders;
      if (current && current.sources !== followed?.sources) send(services.noteDatasets(current.sources));
      followed = current;
      await (current ? pipeline.step(current, changed) : once(changed, 'abort'));
    }
    await pipeline.stop();
  } finally {
    end.abort();
    orders.close();
    pipeline.close();
  }
}
