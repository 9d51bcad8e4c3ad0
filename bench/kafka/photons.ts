import { photonDocument } from '../../apps/cli/src/demo/photons.js';

const VALUE = />([^<\n]+)</g;

export interface Photon {
  readonly ra: number;
  readonly dec: number;
  readonly energy: number;
  readonly time: number;
}

/** The texts of each made-up photon's values. */
function* valuesOf(count: number, seed?: number): Generator<string[]> {
  for (const piece of photonDocument(count, seed)) {
    const values = Array.from(String(piece).matchAll(VALUE), ([, value]) => value);
    for (let at = 0; at < values.length; at += 7) yield values.slice(at, at + 7);
  }
}

export function photonsOf(count: number, seed?: number): Photon[] {
  return Array.from(valuesOf(count, seed), ([ra, dec, , , , energy, time]) => ({
    ra: Number(ra),
    dec: Number(dec),
    energy: Number(energy),
    time: Number(time),
  }));
}

/** The same photons, each as a message of JSON. */
export function messagesOf(count: number, seed?: number): Buffer[] {
  return Array.from(valuesOf(count, seed), ([ra, dec, dx, dy, channel, energy, time]) =>
    Buffer.from(
      `{"coord":{"cel":{"ra":${ra},"dec":${dec}},"det":{"dx":${dx},"dy":${dy}}},"phc":${channel},"en":${energy},"det-time":${time}}`,
    ),
  );
}
