import { freePort } from '../../services/processes.js';
import { guardedHub } from '../access/support.js';
import { scratchFolder } from '../support/command.js';
import { fairnessContract } from './fairness-contract.js';
import { MEMORY_OPTIONS, type SharedHub } from './support.js';
import { usageContract } from './usage-contract.js';

let hub: SharedHub;

beforeAll(async () => {
  const data = scratchFolder();
  const options = ['--port', String(await freePort()), ...MEMORY_OPTIONS];
  let running = await guardedHub(options, data);
  hub = {
    admin: running.admin,
    pids: () => [running.command.child.pid!],
    restart: async () => {
      await running.command.kill('SIGKILL');
      running = await guardedHub(options, data);
    },
  };
});

describe('metering', () => usageContract(() => hub));
describe('fair shares', () => fairnessContract(() => hub));
