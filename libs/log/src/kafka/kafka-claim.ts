import assert from 'node:assert';
import { Mutex } from 'async-mutex';
import { ClaimLost, Fenced, LogUnavailable, TopicMissing } from '#common';
import { keyOf, Producer, type Cluster, type Outgoing } from '#kafka';
import { isOfResults, type Claim, type Commit, type HostClaim, type PlainMessage } from '../log.js';
import { CheckpointReader, entryMessages, ownerMessage, takeOver } from './checkpoint-topic.js';
import { toPieces } from './pieces.js';
import type { ResultTopics } from './results/result-topics.js';
import { additionsOf } from './results/result-writer.js';
import type { Taken, Turns } from './turn.js';

/** What a claim needs of its log. */
interface ClaimContext {
  readonly cluster: Cluster;
  /** A topic's name in Kafka. */
  readonly nameOf: (topic: string) => string;
  readonly sequencerOf: (stream: string) => Turns;
  readonly results: ResultTopics;
}

/** A checkpoint that a claim writes. */
interface Held {
  /** Its name in Kafka. */
  readonly topic: string;
  readonly generation: number;
  /** The offset past the claim's last message in it. A message that names an owner after that is someone else's. */
  end: number;
}

/** A topic's messages get one string for its name, which is then compared at no cost. */
function toOutgoing(messages: readonly PlainMessage[], nameOf: (topic: string) => string): Outgoing[] {
  let name = '';
  return messages.map(({ topic, key, value, headers }, index) => {
    if (index === 0 || topic !== messages[index - 1].topic) name = nameOf(topic);
    return { topic: name, partition: 0, key, value, headers };
  });
}

/** Writes its own checkpoint and the joined ones under the transactional id of its own. */
export class KafkaClaim {
  readonly #joined = new Map<string, Held>();
  readonly #transactions = new Mutex();
  /** Orders joins and leaves. It is taken before `#transactions`. */
  readonly #membership = new Mutex();
  #renewals = 0;
  /** Why the claim is spent. */
  #failure: Error | undefined;

  private constructor(
    private readonly context: ClaimContext,
    private readonly own: Held,
    private readonly producer: Producer,
  ) {}

  static async open(context: ClaimContext, checkpoint: string, generation: number): Promise<HostClaim> {
    const topic = context.nameOf(checkpoint);
    let claim: KafkaClaim | undefined = undefined;
    const { entries, producer, end } = await takeOver(context.cluster, topic, { generation }, (renew) =>
      claim ? claim.#renew(renew) : Promise.reject(new Fenced(topic)),
    );
    claim = new KafkaClaim(context, { topic, generation, end }, producer);
    return claim.#handle(entries);
  }

  #handle(saved: Claim['saved']): HostClaim {
    return {
      saved,
      commit: (commit) => this.#transact(() => this.#commit(commit)),
      join: (checkpoint, generation) =>
        this.#membership.runExclusive(() => {
          const join = (): Promise<Claim['saved']> => this.#join(checkpoint, generation);
          // A commit that is under way may write a checkpoint that is joined already.
          return this.#joined.has(checkpoint) ? this.#transactions.runExclusive(join) : join();
        }),
      leave: (checkpoint) => this.#membership.runExclusive(() => this.#transact(() => this.#leave(checkpoint))),
      release: () => Promise.resolve(this.producer.close()),
    };
  }

  async #join(checkpoint: string, generation: number): Promise<Claim['saved']> {
    const topic = this.context.nameOf(checkpoint);
    assert(topic !== this.own.topic, 'a claim cannot join its own checkpoint');
    for (;;) {
      const renewals = this.#renewals;
      const owner = { generation, host: this.own.topic };
      const { entries, producer, end } = await takeOver(this.context.cluster, topic, owner);
      producer.close();
      // A renewal meanwhile has not checked this checkpoint, and may have undone the fencing by its next owner.
      if (renewals !== this.#renewals) continue;
      this.#joined.set(checkpoint, { topic, generation, end });
      return entries;
    }
  }

  /** Written in this claim's own transaction, so that it can't hide a later owner's host. */
  async #leave(checkpoint: string): Promise<void> {
    const held = this.#joined.get(checkpoint);
    if (!held) return;
    try {
      await this.#send([ownerMessage(held.topic, { generation: held.generation })]);
      await this.producer.commit();
      await this.#after(held).settle();
    } catch (error) {
      if (!(error instanceof TopicMissing)) throw error;
      await this.producer.abort();
    }
    this.#joined.delete(checkpoint);
  }

  async #commit({ outputs, appends, expectedEnds, messages = [], state, joined = new Map() }: Commit): Promise<void> {
    const { nameOf, sequencerOf, results } = this.context;
    const others = [
      ...outputs.flatMap((output) =>
        isOfResults(output.topic) ? [] : toPieces({ ...output, topic: nameOf(output.topic) }),
      ),
      ...toOutgoing(messages, nameOf),
      ...entryMessages(this.own.topic, state),
      ...[...joined].flatMap(([checkpoint, changes]) => {
        assert(this.#joined.has(checkpoint), `${checkpoint} is not joined`);
        return entryMessages(nameOf(checkpoint), changes);
      }),
    ];
    const additions = additionsOf(outputs.filter(({ topic }) => isOfResults(topic)));
    const heads = await results.write(this.producer, additions, others);
    const ends = await this.#send([...others, ...results.index.messagesOf(heads)]);
    const appended: Taken[] = [];
    for (const stream of new Set([...(appends?.keys() ?? []), ...(expectedEnds?.keys() ?? [])])) {
      const addition = { records: appends?.get(stream) ?? [], expectedEnd: expectedEnds?.get(stream) };
      const pending = await sequencerOf(stream).append(this.producer, [addition]);
      if (pending.answers[0] instanceof Error) throw pending.answers[0];
      appended.push(pending);
    }
    await this.producer.commit();
    results.index.apply(heads, ends);
    for (const pending of appended) await pending.settle();
  }

  async #send(messages: readonly Outgoing[]): Promise<Map<string, number>> {
    const ends = await this.producer.send(messages);
    for (const held of [this.own, ...this.#joined.values()])
      held.end = ends.get(keyOf({ topic: held.topic, partition: 0 })) ?? held.end;
    return ends;
  }

  #transact(write: () => Promise<void>): Promise<void> {
    return this.#transactions.runExclusive(async () => {
      if (this.#failure) throw this.#failure;
      try {
        await write();
      } catch (error) {
        this.#failure = error as Error;
        if (error instanceof Fenced) {
          // Whoever claims a checkpoint that this id has hosted fences the id too, and so may a stream's other writers.
          if (!(await this.#isTaken(this.own))) this.#failure = new ClaimLost(this.own.topic);
        } else if (!(error instanceof LogUnavailable)) {
          // Others may wait for the transaction to end. If the abort fails too, the next claim ends it.
          await this.producer.abort().catch(() => undefined);
        }
        throw this.#failure;
      }
    });
  }

  /**
   * Takes a new epoch when Kafka has forgotten the transactional id. Such an id can't be fenced, so the topics have to tell
   * whether they were claimed meanwhile. Claims that are halfway are fenced first.
   */
  async #renew(renew: () => Promise<void>): Promise<void> {
    for (const held of [this.own, ...this.#joined.values()])
      if (await this.#isTaken(held)) throw new Fenced(held.topic);
    await renew();
    this.#renewals++;
    for (const held of [this.own, ...this.#joined.values()]) {
      if (held !== this.own) await Producer.fence(this.context.cluster, held.topic);
      const later = this.#after(held);
      await later.settle();
      if (later.owner) throw new Fenced(held.topic);
    }
  }

  async #isTaken(held: Held): Promise<boolean> {
    const later = this.#after(held);
    await later.catchUp();
    return later.owner !== undefined;
  }

  #after({ topic, end }: Held): CheckpointReader {
    return new CheckpointReader(this.context.cluster, topic, end);
  }
}
