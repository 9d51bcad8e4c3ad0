import assert from 'node:assert';
import { Mutex } from 'async-mutex';
import { ClaimLost, Fenced, LogUnavailable, TopicMissing } from '#common';
import { keyOf, Producer, type Cluster, type OutgoingMessage } from '#kafka';
import { isOfResults, type Claim, type Commit, type HostClaim, type PlainMessage } from '../../log.js';
import { CheckpointReader, entryMessages, ownerMessage, takeOver } from './checkpoint-topic.js';
import { toChunks } from '../records/chunks.js';
import type { ResultTopics } from '../results/result-topics.js';
import { additionsOf } from '../results/result-writer.js';
import type { PendingAppends, AppendSequencer } from '../streams/append-sequencer.js';

/** What a claim needs of its log. */
interface ClaimContext {
  readonly cluster: Cluster;
  /** Gives a topic's name in Kafka. */
  readonly nameOf: (topic: string) => string;
  readonly sequencerOf: (stream: string) => AppendSequencer;
  readonly results: ResultTopics;
}

/** A checkpoint that a claim writes. */
interface HeldCheckpoint {
  /** The checkpoint's topic, by its name in Kafka. */
  readonly topic: string;
  readonly generation: number;
  /** The offset after the claim's last message in the topic. A later message that names an owner is someone else's. */
  end: number;
}

/** Converts plain messages. Those of one topic share one string for its name, which makes comparing them cheap. */
function toOutgoing(messages: readonly PlainMessage[], nameOf: (topic: string) => string): OutgoingMessage[] {
  let name = '';
  return messages.map(({ topic, key, value, headers }, index) => {
    if (index === 0 || topic !== messages[index - 1].topic) name = nameOf(topic);
    return { topic: name, partition: 0, key, value, headers };
  });
}

/** A claim on Kafka. It writes its own checkpoint and all joined ones under its own checkpoint's transactional id. */
export class KafkaClaim {
  readonly #joined = new Map<string, HeldCheckpoint>();
  readonly #transactions = new Mutex();
  /** This lock orders joins and leaves. It is always taken before `#transactions`. */
  readonly #membership = new Mutex();
  #renewals = 0;
  /** The failure that has spent the claim, if there was one. */
  #failure: Error | undefined;

  private constructor(
    private readonly context: ClaimContext,
    private readonly own: HeldCheckpoint,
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
          // Joining a checkpoint again waits for the commit under way, which may be writing that checkpoint.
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
      // A renewal during the takeover has not checked this checkpoint, and may have undone its next owner's fencing.
      if (renewals !== this.#renewals) continue;
      this.#joined.set(checkpoint, { topic, generation, end });
      return entries;
    }
  }

  /** Records that the checkpoint has no host. A fenced claim can't write that, so it never hides a later host. */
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
        isOfResults(output.topic) ? [] : toChunks({ ...output, topic: nameOf(output.topic) }),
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
    const appended: PendingAppends[] = [];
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

  async #send(messages: readonly OutgoingMessage[]): Promise<Map<string, number>> {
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
          // Being fenced doesn't prove that the own checkpoint is lost. The claimer of a checkpoint that this id has
          // hosted fences the id too, and so may a stream's other writers.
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
   * Takes a new epoch when Kafka has forgotten the transactional id. A forgotten id can't be fenced, so the
   * checkpoints' topics must show whether they were claimed meanwhile. Claims that are halfway through are fenced
   * first.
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

  async #isTaken(held: HeldCheckpoint): Promise<boolean> {
    const later = this.#after(held);
    await later.catchUp();
    return later.owner !== undefined;
  }

  #after({ topic, end }: HeldCheckpoint): CheckpointReader {
    return new CheckpointReader(this.context.cluster, topic, end);
  }
}
