import { Fenced, LogUnavailable } from '#common';
import { PartitionReader, Producer, type Cluster, type OutgoingMessage, type EpochRenewal } from '#kafka';
import type { Claim, StateChanges } from '../../log.js';
import { awaitTransactionEnd } from '../transaction-end.js';

const READ_BYTES = 8 * 2 ** 20;
/** How often a claim is attempted when other claims keep fencing it halfway. */
const CLAIM_ATTEMPTS_MAX = 20;
const OWNER_VERSION = 2;
const OWNER_KEY = 'generation';
const ENTRY_PREFIX = 'entry/';

/** Who has claimed a checkpoint. */
interface CheckpointOwner {
  readonly generation: number;
  /** The transactional id that writes the checkpoint, if that is not the checkpoint's own. */
  readonly host?: string;
}

export function ownerMessage(topic: string, owner: CheckpointOwner): OutgoingMessage {
  const value = Buffer.from(JSON.stringify({ version: OWNER_VERSION, ...owner }));
  return { topic, partition: 0, key: OWNER_KEY, value };
}

export function entryMessages(topic: string, changes: StateChanges): OutgoingMessage[] {
  return [...changes].map(([key, value]) => ({ topic, partition: 0, key: ENTRY_PREFIX + key, value: value ?? null }));
}

/** Parses the message that names the owner. In version 1, that message is only the generation. */
function parseOwner(topic: string, value: Buffer | null): CheckpointOwner {
  const parsed = JSON.parse(String(value)) as number | (CheckpointOwner & { version: number });
  if (typeof parsed === 'number') return { generation: parsed };
  if (parsed.version > OWNER_VERSION)
    throw new Error(`${topic} has version ${parsed.version}, which needs a newer StarGlobe`);
  return parsed;
}

/** Reads a checkpoint's compacted topic, from an offset on. */
export class CheckpointReader {
  readonly entries = new Map<string, Buffer>();
  /** The owner that the last claim named, among the messages that were read. */
  owner: CheckpointOwner | undefined;
  readonly #partition: PartitionReader;

  constructor(
    cluster: Cluster,
    private readonly topic: string,
    private offset = 0,
  ) {
    this.#partition = new PartitionReader(cluster, { topic, partition: 0 });
  }

  /** Reads the committed messages. Returns true if that is all of them, and false if a transaction is still open. */
  async catchUp(): Promise<boolean> {
    for (;;) {
      const { messages, next, stableEnd, logEnd } = await this.#partition.fetch(this.offset, { maxBytes: READ_BYTES });
      for (const { key, value } of messages) {
        const name = String(key);
        if (name === OWNER_KEY) this.owner = parseOwner(this.topic, value);
        else if (value === null) this.entries.delete(name.slice(ENTRY_PREFIX.length));
        else this.entries.set(name.slice(ENTRY_PREFIX.length), Buffer.from(value));
      }
      this.offset = next;
      if (next >= stableEnd) return next >= logEnd;
    }
  }

  /** Reads all messages, and waits for any open transaction to end. */
  async settle(): Promise<void> {
    await awaitTransactionEnd(this.topic, () => this.catchUp());
  }
}

interface Takeover {
  readonly entries: Claim['saved'];
  /** The producer that holds the checkpoint's own transactional id. */
  readonly producer: Producer;
  /** The offset past the message that names the new owner. */
  readonly end: number;
}

/**
 * Fences a checkpoint's last owner, and names the new one. The topic's name is also a transactional id, through which
 * all its claims pass. The generation is checked before each fencing, so that a stale claim leaves the owner alone, and
 * again when the last owner's transaction has ended for certain.
 */
export async function takeOver(
  cluster: Cluster,
  topic: string,
  owner: CheckpointOwner,
  renewal?: EpochRenewal,
): Promise<Takeover> {
  const reader = new CheckpointReader(cluster, topic);
  const isStale = (): boolean => (reader.owner?.generation ?? 0) > owner.generation;
  const refuseIfStale = (): void => {
    if (isStale()) throw new Fenced(topic);
  };
  for (let attempt = 1; ; attempt++) {
    await reader.catchUp();
    refuseIfStale();
    const producer = await Producer.open(cluster, topic, renewal);
    try {
      await reader.catchUp();
      refuseIfStale();
      const lastHost = reader.owner?.host;
      if (lastHost !== undefined && lastHost !== owner.host) await Producer.fence(cluster, lastHost);
      await reader.settle();
      refuseIfStale();
      const [end] = (await producer.send([ownerMessage(topic, owner)])).values();
      await producer.commit();
      return { entries: reader.entries, producer, end };
    } catch (error) {
      producer.close();
      if (!(error instanceof Fenced) || isStale()) throw error;
      if (attempt === CLAIM_ATTEMPTS_MAX) throw new LogUnavailable(`others keep claiming ${topic}`);
    }
  }
}
