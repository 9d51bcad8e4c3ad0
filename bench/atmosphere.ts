import { seededRandom } from '../apps/cli/src/demo/photons.js';

export const MODELS = 4;
const SLICES_PER_STEP = 100;

function csvOf(header: string, count: number, row: (index: number) => readonly (number | string)[]): string {
  return `${header}\n${Array.from({ length: count }, (_, index) => `${row(index).join()}\n`).join('')}`;
}

/**
 * Made-up streams like dQUOB's, as CSV: slices of some atmospheric models, users' requests for a latitude of one model,
 * and the state of the network. The ozone is low in the first half, and the air is cold in the second.
 */
export function atmosphere(slices: number): Record<'data' | 'requests' | 'network', string> {
  const random = seededRandom(1);
  const whole = (below: number): number => Math.floor(random() * below);
  const steps = slices / SLICES_PER_STEP;
  const slice = (index: number): (number | string)[] => {
    const latitude = 30 * whole(6) - 90;
    const isLate = index >= slices / 2;
    const ozone = random() * (isLate ? 10 : 4);
    const temperature = (isLate ? 180 : 220) + 70 * random();
    const place = [latitude, latitude + 30, whole(37), `${['O3', 'CH4', 'CO', 'HNO3'][whole(4)]} run ${whole(100)}`];
    return [Math.floor(index / SLICES_PER_STEP), whole(MODELS), ...place, ozone.toFixed(3), temperature.toFixed(1)];
  };
  return {
    data: csvOf('timestep,aid,lat_min,lat_max,level,label,ozone,temperature', slices, slice),
    requests: csvOf('timestep,aid,lat_point,priority', steps / 10, (i) => [
      10 * i,
      i % MODELS,
      whole(180) - 90,
      whole(10),
    ]),
    network: csvOf('timestep,latency', steps / 25, (i) => [25 * i, whole(100)]),
  };
}
