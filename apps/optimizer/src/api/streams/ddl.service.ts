import { Injectable } from '@nestjs/common';
import { owns, Refusal, requirePublisher, requireScope } from '#control';
import type { Caller, DdlStatement, StatementOutcome, StatementRequest } from '#control';
import { findOwned, viewOf } from '../../access/index.js';
import { namedProducerOf, RemovalService, resolveName } from '../../planning/index.js';
import { Metastore, type Snapshot } from '../../store/index.js';
import { SubscriptionAdminService } from '../subscriptions/subscription-admin.service.js';
import { StreamAdminService } from './stream-admin.service.js';

type StatementOf<Kind> = Extract<DdlStatement, { kind: Kind }>;

/** Runs SQL's CREATE and DROP. A view and a rule are both named subscriptions. */
@Injectable()
export class DdlService {
  constructor(
    private readonly metastore: Metastore,
    private readonly streams: StreamAdminService,
    private readonly subscriptions: SubscriptionAdminService,
    private readonly removal: RemovalService,
  ) {}

  async run({ id, statement, from }: StatementRequest, caller: Caller): Promise<StatementOutcome> {
    const before = await this.metastore.snapshot();
    if (statement.kind === 'create-stream') return this.#createStream(statement, before, caller);
    if (statement.kind === 'drop') return this.#drop(statement, before, caller);
    const asked = { query: statement.text, from };
    const { request } = await this.subscriptions.subscribe({ id, request: asked, deliver: [], caller });
    const name = request.name as string;
    return { action: before.streams.has(name) ? 'replaced' : 'created', noun: statement.noun, name, subscription: id };
  }

  async #createStream(
    { name, ifNotExists, settings }: StatementOf<'create-stream'>,
    { streams }: Snapshot,
    caller: Caller,
  ): Promise<StatementOutcome> {
    requirePublisher(caller, name);
    // A script that is run again must not leave its author believing that an open stream is private.
    if (settings.private && streams.has(name) && !streams.get(name)?.settings.private)
      throw new Refusal(409, `There is a stream "${name}" already, and it is not private.`);
    if (streams.has(name) && ifNotExists) return { action: 'skipped', noun: 'stream', name };
    if (streams.has(name)) throw new Refusal(409, `There is a stream "${name}" already.`);
    await this.streams.put(name, settings, caller);
    return { action: 'created', noun: 'stream', name };
  }

  async #drop(statement: StatementOf<'drop'>, snapshot: Snapshot, caller: Caller): Promise<StatementOutcome> {
    const view = viewOf(snapshot, caller);
    const { noun, ifExists } = statement;
    const name = resolveName(statement, view);
    const isOwn = snapshot.streams.has(name) && owns(caller, snapshot.streams.get(name)?.settings.owner);
    if (!view.streams.has(name) && !isOwn && ifExists) return { action: 'skipped', noun, name };
    const producer = await namedProducerOf(findOwned(name, snapshot, caller), this.metastore.rows);
    if (producer) requireScope(caller, 'subscribe');
    if (noun === 'stream' && producer) throw new Refusal(409, `"${name}" is a view or a rule. Drop it as that.`);
    if (noun !== 'stream' && !producer) throw new Refusal(409, `"${name}" is a stream, and no ${noun}.`);
    await (producer ? this.removal.unsubscribe(producer.id, caller) : this.streams.delete(name, caller));
    return { action: 'dropped', noun, name, subscription: producer?.origin?.id ?? producer?.id };
  }
}
