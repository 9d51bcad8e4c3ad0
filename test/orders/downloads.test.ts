import { pino } from 'pino';
import type { ConnectorOrder, GroupOrder, OptimizerClient, OrderChange, RequestName } from '#control';
import { EmbeddedLog } from '#log';
import { InProcessBus } from '../../apps/cli/src/embedded/in-process-bus.js';
import { sandboxSettings } from '../../apps/cli/src/plugins/sandbox-settings.js';
import { AssignmentsService, type DesiredWork } from '../../apps/peer-node/src/orders/assignments.service.js';
import { PipelineThreads, startPeer } from '../../apps/peer-node/src/index.js';
import type { PeerSettings } from '../../apps/peer-node/src/peer-settings.js';
import type { SandboxService } from '../../apps/peer-node/src/plugins/sandbox.service.js';
import { eventually, scratchFolder } from '../support/command.js';

const logger = pino({ level: 'silent' });

function group(id: string, source = id): OrderChange {
  const assignment = { id, generation: 1, source, partitions: 1, partition: 0, exchange: null, isFallback: false };
  const row: GroupOrder = { assignments: [assignment], plugins: [], datasets: [] };
  return { table: 'groups', parent: id, id, row };
}

function connector(id: string, kind: ConnectorOrder['kind'], source?: string): OrderChange {
  return { table: 'connectors', parent: id, id, row: { kind, generation: 1, source } };
}

const member = (parent: string, id: string, halt?: string): OrderChange => ({
  table: 'members',
  parent,
  id,
  row: { halt },
});
const removed = (change: OrderChange): OrderChange => ({ ...change, row: undefined });

function delivery(id: string, version: string, isPaused = false): OrderChange {
  return { table: 'deliveries', parent: 'hooks', id, row: { version: `${id}/${version}`, isPaused } };
}

/** An optimizer that holds back the download of anything named "slow", and knows nothing named "unknown". */
function slowOptimizer() {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const asked: RequestName[] = [];
  const ask = async (name: RequestName, body: { ids?: string[]; versions?: string[] }) => {
    asked.push(name);
    if (JSON.stringify(body).includes('slow')) await released;
    if (name === 'members') return body.ids!.map((id) => (id === 'unknown' ? null : { id }));
    if (name === 'deliverySpecs')
      return body.versions!.map((version) =>
        version.endsWith('unknown') ? null : { id: version.split('/')[0], version, isPaused: false },
      );
    if (name === 'sourceSpec') return { kind: 'source' };
    const changes = [group('g'), member('g', 'slow')];
    return { term: 't', cursor: 'c', isFirst: false, changes, state: { horizon: 1, revision: 1 }, helpers: [] };
  };
  return { client: { ask } as unknown as OptimizerClient, asked, release };
}

test("heartbeats go on while a peer's download of members hangs", async () => {
  const { client, asked } = slowOptimizer();
  const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
  const bus = new InProcessBus();
  const settings = { id: 'a', labels: [], folders: [], logger, transport: bus, sandbox: sandboxSettings({}) };
  const threads = new PipelineThreads(log, 2 ** 28);
  const peer = await startPeer(log, client, bus.createServer(), { ...settings, threads });
  await eventually(() => expect(asked.slice(0, 4)).toEqual(['heartbeat', 'members', 'heartbeat', 'heartbeat']));
  await peer.close();
  await threads.close();
  await log.close();
});

describe('what a peer should run', () => {
  let optimizer: ReturnType<typeof slowOptimizer>;
  let service: AssignmentsService;
  let published: DesiredWork[];
  let revision: number;

  /** The horizon is the number of the order. */
  function order(...changes: OrderChange[]) {
    revision++;
    service.follow({ cursor: '', isFirst: false, changes, state: { horizon: revision, revision } });
  }

  const reaches = (expected: object) =>
    eventually(() => (expect(published.at(-1)).toMatchObject(expected), published.at(-1)!));
  const listing = (...deliveries: object[]) => ({ connectors: [{ spec: { deliveries } }] });

  beforeEach(() => {
    optimizer = slowOptimizer();
    const plugins = { fetch: () => Promise.resolve(), keep: () => undefined } as unknown as SandboxService;
    service = new AssignmentsService(optimizer.client, plugins, { logger } as PeerSettings);
    published = [];
    revision = 0;
    service.desired.subscribe((desired) => published.push(desired));
  });

  afterEach(() => service.onModuleDestroy());

  test('has a removal and a halt during a download, but the new horizon only with the whole list', async () => {
    order(group('g'), member('g', 'one'), member('g', 'two'), group('other'));
    const first = await reaches({ pipelines: [{ members: [{ id: 'one' }, { id: 'two' }], horizon: 1 }, {}] });
    order(member('g', 'slow'));
    order(removed(member('g', 'one')), member('g', 'two', 'token'));
    await reaches({ pipelines: [{ members: [{ id: 'two' }], halts: { two: 'paused' }, horizon: 1 }, {}] });
    optimizer.release();
    const whole = { members: [{ id: 'two' }, { id: 'slow' }], halts: { two: 'token' }, horizon: 3 };
    const last = await reaches({ pipelines: [whole, {}] });
    expect(last.pipelines[1]).toBe(first.pipelines[1]);
  });

  test("starts a source with its stream's pipeline, and lets other streams start before them", async () => {
    order(group('g', 's'), member('g', 'slow'), connector('feed', 'source', 's'), group('other'));
    await reaches({ pipelines: [{ assignment: { id: 'other' } }], connectors: [] });
    optimizer.release();
    await reaches({ pipelines: [{}, {}], connectors: [{ id: 'feed' }] });
    for (const { pipelines, connectors } of published) expect(connectors.length === 1).toBe(pipelines.length === 2);
  });

  test('lacks no member that is ordered, even if a former leader does not know it', async () => {
    order(group('g'), member('g', 'one'), member('g', 'unknown'), group('other'));
    await reaches({ pipelines: [{ assignment: { id: 'other' } }] });
    order(removed(member('g', 'unknown')));
    await reaches({ pipelines: [{ members: [{ id: 'one' }], horizon: 2 }, {}] });
  });

  test('keeps a delivery whose new version is not to be had, and pauses another meanwhile', async () => {
    order(connector('hooks', 'deliveries'), delivery('one', 'v1'), delivery('two', 'v1'));
    await reaches(listing({ id: 'one', version: 'one/v1' }, { id: 'two', isPaused: false }));
    order(delivery('one', 'unknown'), delivery('two', 'v1', true));
    await reaches(listing({ id: 'one', version: 'one/v1' }, { id: 'two', isPaused: true }));
    order(delivery('one', 'v3'));
    await reaches(listing({ id: 'one', version: 'one/v3' }, { id: 'two', isPaused: true }));
  });
});
