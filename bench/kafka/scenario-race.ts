import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Message } from '#kafka';
import { decodeResults } from '#records';
import { photonDocument } from '../../apps/cli/src/demo/photons.js';
import { KafkaLog } from '../../libs/log/src/kafka/kafka-log.js';
import { succeed } from '../hub-processes.js';
import { Output, secondsUntil, takeAll, type Taker } from './output.js';
import { withPeer, type PeerName } from './peers.js';
import { photonsOf, type Photon } from './photons.js';
import { scenarioQueries } from './queries.js';
import { areClose, passing, resultsOf } from './reference.js';
import { bestSeconds, type Stage } from './stage.js';
import { StoredResults } from './stored-results.js';

const DOUBLE_BYTES = 8;

/** The values of the results in some messages. */
type Decode<Content> = (messages: readonly Content[]) => number[][];

const decodeDoubles: Decode<Message> = (messages) =>
  messages.map(({ value }) => {
    const row: number[] = [];
    for (let at = 0; value && at < value.length; at += DOUBLE_BYTES) row.push(value.readDoubleBE(at));
    return row;
  });

const decodeRecords: Decode<Buffer> = (records) => {
  const rows: number[][] = [];
  for (const batch of records.map((record) => decodeResults(record))) {
    batch.bases.forEach((base, index) => {
      const { firstCell, endCell } = batch.shape(index);
      const row: number[] = [];
      for (let cell = firstCell; cell < endCell; cell++) row.push(Number(batch.cells.text(base, cell)));
      rows.push(row);
    });
  }
  return rows;
};

/** From a file of XML, through a topic, to the stored results of each of the scenario's queries. */
export class ScenarioRace {
  readonly #queries = scenarioQueries();
  readonly #photons: Photon[];
  readonly #passed: number[][];

  private constructor(
    private readonly stage: Stage,
    private readonly file: string,
    items: number,
  ) {
    this.#photons = photonsOf(items);
    this.#passed = passing(this.#queries, this.#photons);
  }

  static async prepare(stage: Stage, items: number): Promise<ScenarioRace> {
    const file = join(stage.folder, 'photons.xml');
    await pipeline(photonDocument(items), createWriteStream(file, { flush: true }));
    return new ScenarioRace(stage, file, items);
  }

  async timeHub(): Promise<number> {
    const { hub, broker } = this.stage;
    const log = new KafkaLog({ brokers: [broker.address], cluster: 'starglobe' });
    const outputs: StoredResults[] = [];
    await hub.call('PUT', '/v1/streams/photons', {});
    for (const { text: query } of this.#queries)
      outputs.push(new StoredResults(log, `results.${await hub.subscribe(query)}`));
    const publish = (): Promise<void> => succeed(hub.spawn(['publish', 'photons', this.file]));
    return this.#time('StarGlobe', outputs, decodeRecords, publish).finally(() => log.close());
  }

  /** Count windows need the photons in order, and so in one partition. */
  async timePeer(name: PeerName, commitMs: number): Promise<number> {
    const { broker } = this.stage;
    const queries = this.#queries;
    const input = `in.${name.replace(' ', '')}.${commitMs}`;
    const topics = queries.map((_, index) => `${input}.out.${index}`);
    for (const topic of topics) await broker.create(topic);
    const outputs = await Promise.all(topics.map((topic) => Output.open(broker, topic)));
    return withPeer(
      name,
      { input, partitions: 1, encoding: 'binary', commitMs, queries, topics },
      this.stage,
      (publish) => this.#time(name, outputs, decodeDoubles, () => Promise.resolve(publish(this.file))),
    );
  }

  #time<Content>(
    system: string,
    outputs: readonly Taker<Content>[],
    decode: Decode<Content>,
    publish: () => Promise<void>,
  ): Promise<number> {
    const passed = this.#passed.map((own) => own.map((number) => this.#photons[number]));
    return bestSeconds(`${system}, the scenario`, async (round) => {
      const expected = this.#queries.map((query, index) => resultsOf(query, passed[index], round));
      const counts = expected.map(({ length }) => length);
      const startMs = Date.now();
      const [written] = await Promise.all([takeAll(outputs, counts, this.#passed), publish()]);
      written.forEach(({ messages }, query) => {
        if (!areClose(decode(messages), expected[query]))
          throw new Error(`${system} has other results for ${this.#queries[query].text}`);
      });
      return secondsUntil(written, startMs);
    });
  }
}
