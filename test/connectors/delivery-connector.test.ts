import { randomUUID } from 'node:crypto';
import type { DeliveryReports, DeliverySpec } from '#control';
import { EmbeddedLog } from '#log';
import { DeliveryConnector } from '../../libs/connectors/src/deliveries/delivery-connector.js';
import { eventually, scratchFolder } from '../support/command.js';

const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
afterAll(() => log.close());

/** Makes a delivery whose results topic is named by its id. */
function newDelivery(): DeliverySpec {
  const id = randomUUID();
  const delivery = { type: 'email', to: ['a@example.org'] };
  const common = { version: 'v', isPaused: false, firstResult: 0, start: 0, orders: [], allowedTargets: [] };
  return { id, results: id, delivery, ...common } as unknown as DeliverySpec;
}

async function endResults({ results }: DeliverySpec) {
  await log.ensureTopic(results, { kind: 'records', partitions: 1, retention: { seconds: 3600, bytes: 1e9 } });
  await log.end(results);
}

async function run(id: string, revision: number, deliveries: DeliverySpec[]) {
  await log.ensureTopic(id, { kind: 'checkpoint' });
  const spec = { kind: 'deliveries', id, generation: 1, revision, deliveries } as const;
  const context = { checkpoint: await log.claim(id, 1), log, wanted: () => undefined, noteWork: () => undefined };
  const dispatch = new DeliveryConnector(spec, context);
  const stopping = new AbortController();
  const reports: DeliveryReports = {};
  const finished = dispatch.run(stopping.signal, () => Object.assign(reports, dispatch.takeReport().deliveries));
  return {
    follow: (next: DeliverySpec[]) => dispatch.follow({ ...spec, revision: revision + 1, deliveries: next }),
    reaches: ({ id: own }: DeliverySpec, report: object) =>
      eventually(() => expect(reports[own]).toMatchObject(report)),
    stop: () => (stopping.abort(), finished),
  };
}

const ENDED = { stats: { isEnded: true } };

test('a delivery that fails is tried again by itself, and the others go on', async () => {
  const broken = newDelivery();
  const sound = newDelivery();
  await endResults(sound);
  const connector = await run('checkpoint.failing.delivery', 1, [broken, sound]);
  await connector.reaches(broken, { trouble: expect.stringContaining(broken.results) });
  await connector.reaches(sound, ENDED);
  await endResults(broken);
  await connector.reaches(broken, ENDED);
  await connector.stop();
});

test("a removed delivery's entries go, and a list from before an addition is refused", async () => {
  const id = 'checkpoint.changing.delivery';
  const first = newDelivery();
  const second = newDelivery();
  await Promise.all([first, second].map(endResults));
  const connector = await run(id, 1, [first]);
  await connector.reaches(first, ENDED);
  connector.follow([second]);
  await connector.reaches(second, ENDED);
  await connector.stop();
  await expect(run(id, 1, [first])).rejects.toThrow('older than the checkpoint');
  const parts = [...(await log.readCheckpoint(id)).keys()].map((key) => key.split('/')[0]);
  expect(new Set(parts)).toEqual(new Set(['list', second.id]));
});
