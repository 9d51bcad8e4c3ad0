import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import {
  Refusal,
  requirePublisher,
  requireScope,
  type Caller,
  type Delivery,
  type SubscriptionRequest,
} from '#control';
import { pluginsOf, type Query } from '#plan';
import { viewOf } from '../access/view.js';
import { Metastore } from '../store/metastore.js';
import { SubscriptionRow } from '../store/entities.js';
import { groupOfMember } from '../store/groups.js';
import type { Preparation } from '../store/preparation.js';
import { PreparationService } from '../store/preparation.service.js';
import { RetentionService } from '../store/retention.service.js';
import { hasSameTables, type Snapshot } from '../store/snapshot.js';
import { checking } from '../checking.js';
import { TrialsService } from '../plugins/trials.service.js';
import { SamplingService } from '../sampling/sampling.service.js';
import { withNaming } from '../statements/naming.js';
import { AdmissionQueue } from './admission-queue.js';
import { AdmissionService, type Admission, type Placing, type Wish } from './admission.service.js';
import { HaltsService, type Stop } from './halts.service.js';
import { fitToSources, planSubscription, type Compiled } from './plan-subscription.js';
import { findPredecessor, predecessorOf } from './succession.js';
import { seenFieldsOf } from './tables.js';

/** A subscription that is yet to be compiled, which is done anew if the catalogue changes before it is added. */
interface Draft extends Omit<Wish, keyof Compiled | 'trial' | 'predecessor'> {
  readonly compile: (snapshot: Snapshot) => Compiled;
}

/** One that makes a stream is stored alone, since the next would have to be compiled with that. */
function roundOf({ id, request, streams, placing }: Wish): string {
  return request.name === undefined && !placing ? streams[0].topic : id;
}

/** Compiles and tries a new subscription beside other work, and then holds the catalogue to add it. */
@Injectable()
export class RegistrationService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly admission: AdmissionService,
    private readonly queue: AdmissionQueue,
    private readonly halts: HaltsService,
    private readonly retention: RetentionService,
    private readonly trials: TrialsService,
    private readonly sampling: SamplingService,
  ) {}

  async preview(id: string, request: SubscriptionRequest, caller: Caller): Promise<[wish: Wish, view: Snapshot]> {
    const draft = await this.#draft(id, request, caller);
    const snapshot = await this.metastore.snapshot();
    return [await this.#wish(draft, snapshot), viewOf(snapshot, caller)];
  }

  async compile(query: string, snapshot: Snapshot, caller: Caller): Promise<Compiled> {
    return planSubscription(
      { query, from: 'start' },
      snapshot,
      await seenFieldsOf([query], snapshot, this.sampling),
      caller,
    );
  }

  async add(id: string, request: SubscriptionRequest, deliver: readonly Delivery[], caller: Caller): Promise<void> {
    const draft = await this.#draft(id, request, caller);
    return this.#add({ ...draft, deliver: new Map(deliver.map((delivery) => [randomUUID(), delivery])) });
  }

  /** `id` is that of the new row. */
  async edit(edited: SubscriptionRow, id: string, query: string, caller: Caller): Promise<void> {
    const { name } = edited.request;
    // It keeps the present retention, which may differ from the one that was first asked for.
    const draft = await this.#draft(id, { ...edited.request, query, retention: undefined }, caller);
    if (draft.request.name !== name) throw new Refusal(409, "An edit can't change a subscription's name.");
    return this.#add({ ...draft, request: { ...draft.request, replace: name !== undefined }, edited });
  }

  /** For a plan's operator. */
  addOperator(
    id: string,
    request: SubscriptionRequest,
    { query, ...placing }: Placing & { query: Query },
    caller: Caller,
  ): Promise<void> {
    const compile = (snapshot: Snapshot): Compiled => {
      if (snapshot.streams.has(placing.output))
        throw new Refusal(409, `There is a stream "${placing.output}" already.`);
      const { query: fitted, streams } = checking('plan', () => fitToSources(query, viewOf(snapshot, caller)));
      return { queries: [fitted], streams };
    };
    return this.#add({ id, caller, request, placing, compile });
  }

  async #draft(id: string, asked: SubscriptionRequest, caller: Caller): Promise<Draft> {
    const view = await this.metastore.seenBy(caller);
    const { request, eventType } = withNaming(asked, view);
    if (request.private && request.name === undefined)
      throw new Refusal(400, '"private" needs a "name". Without one, only its owner reads a subscription anyway.');
    const seen = await seenFieldsOf([request.query, request.fallback ?? ''], view, this.sampling);
    const compile = (current: Snapshot): Compiled => planSubscription(request, viewOf(current, caller), seen, caller);
    return { id, caller, request, eventType, compile };
  }

  async #wish({ compile, ...draft }: Draft, snapshot: Snapshot): Promise<Wish> {
    const compiled = compile(snapshot);
    return { ...draft, ...compiled, trial: await this.trials.of(compiled.queries[0], compiled.streams[0], snapshot) };
  }

  async #add(draft: Draft): Promise<void> {
    const { id, caller, request, placing, compile } = draft;
    const before = await this.metastore.snapshot();
    const output = placing?.output ?? request.name;
    requireScope(caller, 'subscribe');
    if (output !== undefined) requirePublisher(caller, output);
    if (groupOfMember(id, before)) return;
    const wish = await this.#wish(draft, before);
    const old = await findPredecessor(wish, before, this.metastore.rows);
    const plan = async (snapshot: Snapshot, preparation: Preparation, stop?: Stop): Promise<Admission> => {
      const now = hasSameTables(snapshot, before) ? wish : { ...wish, ...compile(snapshot) };
      if (pluginsOf(now.queries).some((hash) => !snapshot.plugins.some((plugin) => plugin.hash === hash)))
        throw new Refusal(409, 'A plugin that it calls has just been deleted.');
      if ((await findPredecessor(now, snapshot, this.metastore.rows))?.id !== old?.id)
        throw new Refusal(409, `Another request has just made "${request.name}". Try again.`);
      // Its retention may have changed while it was being halted.
      const row = old && (await this.metastore.rows.findOneByOrFail(SubscriptionRow, { id: old.id }));
      const predecessor = row && stop && predecessorOf(row, stop);
      return this.admission.admit({ ...now, predecessor }, snapshot, preparation);
    };
    let last: { snapshot: Snapshot; preparation: Preparation; admission: Admission } | undefined;
    const admit = async (snapshot: Snapshot, preparation: Preparation, stop?: Stop): Promise<Admission | undefined> => {
      if (groupOfMember(id, snapshot)) return undefined;
      // The last attempt's plan holds if nothing has changed while its topics were created.
      if (last?.snapshot !== snapshot || last.preparation !== preparation)
        last = { snapshot, preparation, admission: await plan(snapshot, preparation, stop) };
      const { admission } = last;
      preparation.requireTopics([...admission.topics, ...admission.routeTopics]);
      return admission;
    };
    if (!old)
      return this.preparations.run(async (preparation) => {
        await preparation.fetchExtents(wish.streams);
        await this.queue.add(roundOf(wish), (snapshot) => admit(snapshot, preparation));
      });
    const name = request.name ?? old.origin?.id ?? old.id;
    // The streams' ends are fetched once the old query has halted, so that none lies before its position.
    await this.halts.whileHalted(old.id, name, async (snapshot, stop, preparation) => {
      const admission = await admit(snapshot, preparation, stop);
      await this.admission.store(admission ? [admission] : [], snapshot);
    });
    await this.retention.apply([old.results]);
  }
}
