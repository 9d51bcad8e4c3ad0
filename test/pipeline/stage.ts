import { randomUUID } from 'node:crypto';
import { createWriter } from '#formats';
import { EmbeddedLog } from '#log';
import { layoutOf } from '#plan';
import { compileQuery } from '#query';
import { decodeClosing, decodeResults, encodeItems } from '#records';
import type { Member, SubscriptionMember } from '#runtime';
import { scratchFolder } from '../support/command.js';
import { readings } from '../support/feed.js';
import { LocalPipelines } from './local-pipelines.js';

export const log = new EmbeddedLog(scratchFolder(), { onError: console.error, isDurable: false });
export const spec = (seconds = 3600) =>
  ({ kind: 'records', partitions: 1, retention: { seconds, bytes: 1e9 } }) as const;

/** A stream of readings, with a checkpoint for its queries. */
export async function setUp(seconds?: number) {
  const source = `stream.${randomUUID()}`;
  const id = randomUUID();
  await Promise.all([log.ensureTopic(source, spec(seconds)), log.ensureTopic(id, { kind: 'checkpoint' })]);
  let generation = 0;
  let serial = 0;
  const assign = (isFallback = false) => ({
    id,
    generation: ++generation,
    source,
    partitions: 1,
    partition: 0,
    exchange: null,
    isFallback,
  });
  return {
    source,
    assign,
    saved: async () => [...(await log.claim(id, ++generation)).saved.keys()],
    publish: (from: number, to: number) =>
      log.append(source, {
        records: [
          {
            partition: 0,
            count: to - from,
            bytes: encodeItems({ options: { format: 'ndjson' }, bytes: Buffer.from(readings(from, to)) }),
          },
        ],
      }),
    async member(query: string, fallback?: string): Promise<SubscriptionMember> {
      const results = randomUUID();
      await log.ensureTopic(results, spec());
      return {
        kind: 'subscription',
        id: results,
        serial: ++serial,
        output: results,
        starts: [0],
        query: compileQuery(query),
        fallback: fallback === undefined ? undefined : compileQuery(fallback),
      };
    },
    async run(members: Member[], isFallback = false, horizon = serial) {
      const pipeline = await LocalPipelines.open(log, assign(isFallback));
      const membership = { members, horizon };
      while (await pipeline.step(membership));
      return pipeline;
    },
  };
}

export async function resultsOf({ output, query }: Member) {
  const { records, closing } = await log.read({ topic: output, partition: 0 }, 0);
  const writer = createWriter('ndjson', layoutOf(query), { isLive: true });
  const lines = records.flatMap(({ bytes }) => writer.write(decodeResults(bytes)).toString().trim().split('\n'));
  return { values: lines.map((line) => Object.values(JSON.parse(line))[0]), last: closing && decodeClosing(closing) };
}
