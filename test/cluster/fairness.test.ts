import { freePort } from '../../services/processes.js';
import { OPERATOR_TOKEN } from '../access/support.js';
import { fairnessContract } from '../fairness/fairness-contract.js';
import { MEMORY_OPTIONS, type SharedHub } from '../fairness/support.js';
import { usageContract } from '../fairness/usage-contract.js';
import { Api } from '../support/api.js';
import { eventually } from '../support/command.js';
import { Cluster, services } from './support/cluster.js';

const cluster = new Cluster(services.settings, { gateway: { STARGLOBE_TOKEN: OPERATOR_TOKEN } });
let hub: SharedHub;

beforeAll(async () => {
  const port = String(await freePort());
  const admin = new Api(`http://127.0.0.1:${port}`, OPERATOR_TOKEN);
  const start = async () => {
    await cluster.start('optimizer', ['optimizer']).says(/leading/);
    await Promise.all([
      cluster.start('gateway', ['gateway', '--port', port, ...MEMORY_OPTIONS]).says(/listening/),
      cluster.addPeer('a', ...MEMORY_OPTIONS),
    ]);
    await eventually(() => admin.ok('GET', '/healthz'));
  };
  await start();
  hub = {
    admin,
    pids: () => [...cluster.roles.values()].map(({ child }) => child.pid!),
    restart: () => cluster.stop().then(start),
  };
});

describe('metering', () => usageContract(() => hub));
describe('fair shares', () => fairnessContract(() => hub));
