import { setTimeout } from 'node:timers/promises';
import { Fenced, LogUnavailable } from '../log-errors.js';
import type { Claim, Commit, PlainMessage } from '../log.js';
import type { Cluster } from './cluster.js';
import { PartitionReader } from './partition-reader.js';
import { toPieces } from './pieces.js';
import { keyOf, Producer, type Outgoing } from './producer.js';
import type { Taken, Turns } from './turn.js';

const READ_BYTES = 8 * 2 ** 20;
const SETTLE_MS_MAX = 10_000;
const [GENERATION, ENTRY] = ['generation', 'entry/'];

/** A checkpoint's compacted topic, as far as it has been read. */
class SavedState {
  readonly entries = new Map<string, Buffer>();
  /** That of the last claim among the messages that were read. */
  generation: number | undefined;

  constructor(
    private readonly reader: PartitionReader,
    private offset = 0,
  ) {}

  /** Reads what is committed. Returns whether that is all, with no transaction open. */
  async catchUp(): Promise<boolean> {
    for (;;) {
      const { messages, next, stableEnd, logEnd } = await this.reader.fetch(this.offset, { maxBytes: READ_BYTES });
      for (const { key, value } of messages) {
        const name = String(key);
        if (name === GENERATION) this.generation = Number(String(value));
        else if (value === null) this.entries.delete(name.slice(ENTRY.length));
        else this.entries.set(name.slice(ENTRY.length), Buffer.from(value));
      }
      this.offset = next;
      if (next >= stableEnd) return next >= logEnd;
    }
  }

  /** Reads all, waiting for an open transaction to end. */
  async settle(): Promise<void> {
    for (const deadline = performance.now() + SETTLE_MS_MAX; !(await this.catchUp()); await setTimeout(10)) {
      if (performance.now() > deadline)
        throw new LogUnavailable(`a transaction on ${this.reader.target.topic} does not end`);
    }
  }
}

export async function readEntries(cluster: Cluster, topic: string): Promise<Claim['saved']> {
  const saved = new SavedState(new PartitionReader(cluster, { topic, partition: 0 }));
  await saved.catchUp();
  return saved.entries;
}

/**
 * Takes a new epoch for a claim whose transactional id Kafka has forgotten. Such an id fences nobody, so the topic has to
 * tell whether another claim was made after `ownEnd`, the offset past this one's last message.
 */
async function renewClaim(reader: PartitionReader, ownEnd: number, renew: () => Promise<void>): Promise<void> {
  const later = new SavedState(reader, ownEnd);
  await later.catchUp();
  if (later.generation === undefined) {
    await renew();
    await later.settle();
  }
  if (later.generation !== undefined) throw new Fenced(reader.target.topic);
}

/** A topic's messages get one string for its name, which is then compared at no cost. */
function toOutgoing(messages: readonly PlainMessage[], nameOf: (topic: string) => string): Outgoing[] {
  let name = '';
  return messages.map(({ topic, key, value, headers }, index) => {
    if (index === 0 || topic !== messages[index - 1].topic) name = nameOf(topic);
    return { topic: name, partition: 0, key, value, headers };
  });
}

/**
 * The checkpoint's topic is also its transactional id. The generation is checked before fencing, so that a stale
 * claim leaves the owner alone, and again after it, when the last owner's transaction has ended for certain.
 */
export async function claimCheckpoint(
  cluster: Cluster,
  topic: string,
  generation: number,
  nameOf: (topic: string) => string,
  turnsOf: (stream: string) => Turns,
): Promise<Claim> {
  const target = { topic, partition: 0 };
  const reader = new PartitionReader(cluster, target);
  const saved = new SavedState(reader);
  const isStale = (): boolean => (saved.generation ?? 0) > generation;
  await saved.catchUp();
  if (isStale()) throw new Fenced(topic);
  let ownEnd = 0;
  const producer = await Producer.open(cluster, topic, (renew) => renewClaim(reader, ownEnd, renew));
  const send = async (messages: readonly Outgoing[]): Promise<void> => {
    const ends = await producer.send(messages);
    ownEnd = ends.get(keyOf(target)) ?? ownEnd;
  };
  try {
    await saved.settle();
    if (isStale()) throw new Fenced(topic);
    await send([{ ...target, key: GENERATION, value: Buffer.from(String(generation)) }]);
    await producer.commit();
  } catch (error) {
    producer.close();
    throw error;
  }
  const commit = async ({ outputs, appends, messages = [], state }: Commit): Promise<void> => {
    await send([
      ...outputs.flatMap((output) => toPieces({ ...output, topic: nameOf(output.topic) })),
      ...toOutgoing(messages, nameOf),
      ...[...state].map(([key, value]) => ({ topic, partition: 0, key: ENTRY + key, value: value ?? null })),
    ]);
    const turns: Taken[] = [];
    for (const [stream, records] of appends ?? []) turns.push(await turnsOf(stream).take(producer, [{ records }]));
    const refusal = turns.flatMap(({ answers }) => answers).find((answer) => typeof answer !== 'number');
    if (refusal) throw refusal;
    await producer.commit();
    for (const turn of turns) await turn.settle();
  };
  return { saved: saved.entries, commit, release: () => Promise.resolve(producer.close()) };
}
