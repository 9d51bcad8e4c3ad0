import { Injectable } from '@nestjs/common';
import { Refusal, type Definition, type Outcome, type StatementRequest } from '#control';
import { Catalogue } from '../catalogue/catalogue.js';
import type { Snapshot } from '../catalogue/snapshot.js';
import { noSuchStream, StreamsService } from '../streams/streams.service.js';
import { SubscriptionsService } from '../subscriptions/subscriptions.service.js';
import { namedProducerOf } from '../subscriptions/succession.js';
import { resolveName } from './naming.js';

type Of<Kind> = Extract<Definition, { kind: Kind }>;

/** Runs SQL's CREATE and DROP. A view and a rule are both named subscriptions. */
@Injectable()
export class StatementsService {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly streams: StreamsService,
    private readonly subscriptions: SubscriptionsService,
  ) {}

  async run({ id, statement, from }: StatementRequest): Promise<Outcome> {
    const before = await this.catalogue.snapshot();
    if (statement.kind === 'create-stream') return this.#createStream(statement, before);
    if (statement.kind === 'drop') return this.#drop(statement, before);
    const { request } = await this.subscriptions.subscribe(id, { query: statement.text, from });
    const name = request.name as string;
    return { action: before.streams.has(name) ? 'replaced' : 'created', noun: statement.noun, name, subscription: id };
  }

  async #createStream({ name, ifNotExists, settings }: Of<'create-stream'>, { streams }: Snapshot): Promise<Outcome> {
    if (streams.has(name) && ifNotExists) return { action: 'skipped', noun: 'stream', name };
    if (streams.has(name)) throw new Refusal(409, `There is a stream "${name}" already.`);
    await this.streams.put(name, settings);
    return { action: 'created', noun: 'stream', name };
  }

  async #drop(statement: Of<'drop'>, snapshot: Snapshot): Promise<Outcome> {
    const [{ noun, ifExists }, name] = [statement, resolveName(statement, snapshot)];
    const stream = snapshot.streams.get(name);
    if (!stream && ifExists) return { action: 'skipped', noun, name };
    if (!stream) throw new Refusal(404, noSuchStream(name, snapshot));
    const producer = await namedProducerOf(stream, this.catalogue.rows);
    if (noun === 'stream' && producer) throw new Refusal(409, `"${name}" is a view or a rule. Drop it as that.`);
    if (noun !== 'stream' && !producer) throw new Refusal(409, `"${name}" is a stream, and no ${noun}.`);
    await (producer ? this.subscriptions.unsubscribe(producer.id) : this.streams.delete(name));
    return { action: 'dropped', noun, name, subscription: producer?.origin?.id ?? producer?.id };
  }
}
