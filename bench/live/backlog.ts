import assert from 'node:assert';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { photonDocument } from '../../apps/cli/src/demo/photons.js';
import { memoryOf, type Hub } from '../hub-processes.js';
import type { Row } from '../suite.js';
import { Follower } from './follower.js';

const PHOTONS_PER_REQUEST = 10_000;
const REQUESTS = 20;
const FACTOR = 10;
const SAMPLING_MS = 50;
/** What "linear" and "flat" allow for the noise of a run. */
const TOLERANCE = 1.25;
const QUERY = 'examples/vela/vela.xq';

interface Load {
  readonly documents: readonly Buffer[];
  /** The results that are expected: those of the photons from Vela, in their order. */
  readonly times: readonly number[];
}

interface Run {
  readonly seconds: number;
  /** The peak of all roles together. */
  readonly ownMegabytes: number;
  readonly mappedMegabytes: number;
}

function makeLoad(): Load {
  const documents = Array.from({ length: REQUESTS }, (_, i) =>
    Buffer.concat([...photonDocument(PHOTONS_PER_REQUEST, i + 1)]),
  );
  const times = documents.flatMap((document) =>
    [...document.toString().matchAll(/<ra>(.*?)<.*?<dec>(.*?)<.*?<det-time>(.*?)</g)].flatMap(([, ra, dec, time]) =>
      +ra >= 120 && +ra <= 138 && +dec >= -49 && +dec <= -40 ? +time : [],
    ),
  );
  return { documents, times };
}

function totalMemory(hub: Hub, kind: 'own' | 'mapped'): number {
  return [...hub.roles.values()].reduce((sum, role) => sum + memoryOf(role)[kind], 0);
}

/** Times the photons until their last result is stored. Only then does the subscriber read, on the connection that it has held. */
async function run(hub: Hub, stream: string, { documents, times }: Load, repeats: number): Promise<Run> {
  await hub.call('PUT', `/v1/streams/${stream}`);
  const id = await hub.subscribe(readFileSync(QUERY, 'utf8').replace('stream("photons")', `stream("${stream}")`));
  const stalled = await Follower.connect(hub, id, 'det-time');
  const count = repeats * times.length;

  let ownMegabytes = 0;
  const sample = (): number => (ownMegabytes = Math.max(ownMegabytes, totalMemory(hub, 'own')));
  const sampler = setInterval(sample, SAMPLING_MS).unref();
  const startMs = performance.now();
  for (let i = 0; i < repeats; i++)
    for (const document of documents) await hub.publish(stream, 'application/xml', document);
  await hub.call('POST', `/v1/streams/${stream}/end`);
  await text(await hub.open('GET', `/v1/subscriptions/${id}/results?follow=true&after=${count}`, {}));
  const seconds = (performance.now() - startMs) / 1000;
  clearInterval(sampler);
  const measured = { seconds, ownMegabytes: sample(), mappedMegabytes: totalMemory(hub, 'mapped') };

  const { values } = await stalled.read();
  assert(
    values.length === count && values.every((time, i) => time === times[i % times.length]),
    `the ${values.length} results are not the ${count} photons from Vela`,
  );
  return measured;
}

export async function measureBacklog(hub: Hub): Promise<Row[]> {
  const load = makeLoad();
  await run(hub, 'warming', load, 1);
  const few = await run(hub, 'few', load, 1);
  const many = await run(hub, 'many', load, FACTOR);
  const photons = REQUESTS * PHOTONS_PER_REQUEST;
  const work = `${photons} and ${FACTOR * photons} photons, with a subscriber that reads nothing`;
  const both = (key: keyof Run, digits = 0): string => `${few[key].toFixed(digits)} and ${many[key].toFixed(digits)}`;
  return [
    {
      work: `${work}: time`,
      figure: `${both('seconds', 1)} s; ${Math.round((FACTOR * photons) / many.seconds)} photons a second`,
      target: { claim: 'linear', isMet: many.seconds <= TOLERANCE * FACTOR * few.seconds },
    },
    {
      work: `${work}: memory`,
      figure: `${both('ownMegabytes')} MB, beside ${both('mappedMegabytes')} MB of mapped files`,
      target: { claim: 'flat', isMet: many.ownMegabytes <= TOLERANCE * few.ownMegabytes },
    },
  ];
}
