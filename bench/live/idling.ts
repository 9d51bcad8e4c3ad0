import { setTimeout } from 'node:timers/promises';
import { cpuSeconds, memoryOf, type Hub } from '../hub-processes.js';
import type { Row } from '../suite.js';

const SECONDS = { settling: 2, timed: 6 };

/** Measures the idle hub, with whatever it has installed by then. */
export async function measureIdling(hub: Hub): Promise<Row> {
  await setTimeout(SECONDS.settling * 1000);
  const before = [...hub.roles.values()].map(cpuSeconds);
  await setTimeout(SECONDS.timed * 1000);
  const figures = [...hub.roles].map(([name, role], i) => {
    const percent = (100 * (cpuSeconds(role) - before[i])) / SECONDS.timed;
    return `${name}: ${percent.toFixed(1)}% of a core, ${memoryOf(role).own.toFixed(0)} MB`;
  });
  return { work: 'idle afterwards', figure: figures.join('; ') };
}
