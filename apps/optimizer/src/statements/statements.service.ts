import { Injectable } from '@nestjs/common';
import {
  owns,
  Refusal,
  requirePublisher,
  requireScope,
  type Caller,
  type Definition,
  type Outcome,
  type StatementRequest,
} from '#control';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import type { Snapshot } from '../store/snapshot.js';
import { findOwned } from '../streams/find-stream.js';
import { StreamsService } from '../streams/streams.service.js';
import { SubscriptionsService } from '../subscriptions/subscriptions.service.js';
import { namedProducerOf } from '../subscriptions/succession.js';
import { resolveName } from './naming.js';

type Of<Kind> = Extract<Definition, { kind: Kind }>;

/** Runs SQL's CREATE and DROP. A view and a rule are both named subscriptions. */
@Injectable()
export class StatementsService {
  constructor(
    private readonly metastore: Metastore,
    private readonly streams: StreamsService,
    private readonly subscriptions: SubscriptionsService,
  ) {}

  async run({ id, statement, from }: StatementRequest, caller: Caller): Promise<Outcome> {
    const before = await this.metastore.snapshot();
    if (statement.kind === 'create-stream') return this.#createStream(statement, before, caller);
    if (statement.kind === 'drop') return this.#drop(statement, before, caller);
    const { request } = await this.subscriptions.subscribe(id, { query: statement.text, from }, [], caller);
    const name = request.name as string;
    return { action: before.streams.has(name) ? 'replaced' : 'created', noun: statement.noun, name, subscription: id };
  }

  async #createStream(
    { name, ifNotExists, settings }: Of<'create-stream'>,
    { streams }: Snapshot,
    caller: Caller,
  ): Promise<Outcome> {
    requirePublisher(caller, name);
    // A script that is run again must not leave its author believing that an open stream is private.
    if (settings.private && streams.has(name) && !streams.get(name)?.settings.private)
      throw new Refusal(409, `There is a stream "${name}" already, and it is not private.`);
    if (streams.has(name) && ifNotExists) return { action: 'skipped', noun: 'stream', name };
    if (streams.has(name)) throw new Refusal(409, `There is a stream "${name}" already.`);
    await this.streams.put(name, settings, caller);
    return { action: 'created', noun: 'stream', name };
  }

  async #drop(statement: Of<'drop'>, snapshot: Snapshot, caller: Caller): Promise<Outcome> {
    const view = viewOf(snapshot, caller);
    const { noun, ifExists } = statement;
    const name = resolveName(statement, view);
    const isOwn = snapshot.streams.has(name) && owns(caller, snapshot.streams.get(name)?.settings.owner);
    if (!view.streams.has(name) && !isOwn && ifExists) return { action: 'skipped', noun, name };
    const producer = await namedProducerOf(findOwned(name, snapshot, caller), this.metastore.rows);
    if (producer) requireScope(caller, 'subscribe');
    if (noun === 'stream' && producer) throw new Refusal(409, `"${name}" is a view or a rule. Drop it as that.`);
    if (noun !== 'stream' && !producer) throw new Refusal(409, `"${name}" is a stream, and no ${noun}.`);
    await (producer ? this.subscriptions.unsubscribe(producer.id, caller) : this.streams.delete(name, caller));
    return { action: 'dropped', noun, name, subscription: producer?.origin?.id ?? producer?.id };
  }
}
