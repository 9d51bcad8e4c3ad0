const PHOTONS_PER_SECOND = 10;

interface Field {
  readonly ra: readonly [number, number];
  readonly dec: readonly [number, number];
  readonly keV: readonly [number, number];
}

const RXJ: Field = { ra: [130.5, 135.5], dec: [-48, -45], keV: [1.3, 2.4] };
const VELA: Field = { ra: [120, 138], dec: [-49, -40], keV: [0.1, 1.29] };
const NORTH: Field = { ra: [0, 360], dec: [-30, 90], keV: [0.1, 2.4] };

/** Park and Miller's generator: the same seed gives the same numbers everywhere. */
export function seededRandom(seed: number): () => number {
  return () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
}

/** Makes up X-ray photons, a line of XML each. About 40% are from Vela, and a quarter of those from RX J0852.0-4622. */
function* generatePhotons(count: number, seed = 1): Generator<string> {
  const random = seededRandom(seed);
  const within = ([low, high]: readonly [number, number]): number => low + random() * (high - low);
  for (let i = 0, time = 0; i < count; i++) {
    const draw = random();
    const field = draw < 0.1 ? RXJ : draw < 0.4 ? VELA : NORTH;
    const energy = within(field.keV);
    time -= Math.log(random()) / PHOTONS_PER_SECOND;
    const sky = `<cel><ra>${within(field.ra).toFixed(4)}</ra><dec>${within(field.dec).toFixed(4)}</dec></cel>`;
    const detector = `<det><dx>${Math.floor(random() * 8192)}</dx><dy>${Math.floor(random() * 8192)}</dy></det>`;
    yield `<photon><coord>${sky}${detector}</coord><phc>${Math.round(energy * 100)}</phc><en>${energy.toFixed(2)}</en><det-time>${time.toFixed(3)}</det-time></photon>\n`;
  }
}

/** The photons as one XML document, in chunks. */
export function* photonDocument(count: number, seed?: number): Generator<Buffer> {
  let text = '<photons>\n';
  for (const photon of generatePhotons(count, seed)) {
    if ((text += photon).length < 65_536) continue;
    yield Buffer.from(text);
    text = '';
  }
  yield Buffer.from(`${text}</photons>\n`);
}
