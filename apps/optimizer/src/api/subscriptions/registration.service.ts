import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Refusal, requirePublisher, requireScope } from '#control';
import type { Caller, Delivery, SubscriptionRequest } from '#control';
import { pluginsOf, type Query } from '#plan';
import { viewOf, type CompiledQueries } from '../../access/index.js';
import { checkMember } from '../../common/index.js';
import {
  AdmissionQueue,
  AdmissionService,
  bindToInputs,
  findPredecessor,
  predecessorOf,
  SubscriptionCompiler,
} from '../../planning/index.js';
import type {
  Admission,
  HaltPoint,
  NewSubscription,
  OperatorOutput,
  UncompiledSubscription,
} from '../../planning/index.js';
import { HaltsService } from '../../scheduling/index.js';
import {
  groupOfMember,
  hasSameTables,
  Metastore,
  PreparationService,
  RetentionService,
  SubscriptionRow,
} from '../../store/index.js';
import type { Preparation, Snapshot } from '../../store/index.js';

/**
 * The key by which new subscriptions share a transaction. A subscription that makes a stream is stored alone, since the
 * next one would have to be compiled with that stream.
 */
function roundOf({ id, request, streams, planOperator }: NewSubscription): string {
  return request.name === undefined && !planOperator ? streams[0].topic : id;
}

/**
 * Takes a new subscription through its steps. It is compiled and tried out without the lock, and then admitted under
 * the lock. A subscription that it replaces is halted first.
 */
@Injectable()
export class RegistrationService {
  constructor(
    private readonly metastore: Metastore,
    private readonly preparations: PreparationService,
    private readonly admission: AdmissionService,
    private readonly queue: AdmissionQueue,
    private readonly halts: HaltsService,
    private readonly retention: RetentionService,
    private readonly compiler: SubscriptionCompiler,
  ) {}

  async add(id: string, request: SubscriptionRequest, deliver: readonly Delivery[], caller: Caller): Promise<void> {
    const uncompiled = await this.compiler.prepare(id, request, caller);
    return this.#add({ ...uncompiled, deliver: new Map(deliver.map((delivery) => [randomUUID(), delivery])) });
  }

  /** Replaces a subscription's query. `id` is for the new row. */
  async edit(edited: SubscriptionRow, id: string, query: string, caller: Caller): Promise<void> {
    const { name } = edited.request;
    // The edit keeps the present retention, which may differ from the one that was first asked for.
    const uncompiled = await this.compiler.prepare(id, { ...edited.request, query, retention: undefined }, caller);
    if (uncompiled.request.name !== name) throw new Refusal(409, "An edit can't change a subscription's name.");
    return this.#add({ ...uncompiled, request: { ...uncompiled.request, replace: name !== undefined }, edited });
  }

  /** Adds the subscription that runs an operator of a hand-written plan. */
  addOperator(
    id: string,
    request: SubscriptionRequest,
    { query, ...planOperator }: OperatorOutput & { query: Query },
    caller: Caller,
  ): Promise<void> {
    const compile = (snapshot: Snapshot): CompiledQueries => {
      if (snapshot.streams.has(planOperator.output))
        throw new Refusal(409, `There is a stream "${planOperator.output}" already.`);
      const { query: fitted, streams } = checkMember('plan', () => bindToInputs(query, viewOf(snapshot, caller)));
      return { queries: [fitted], streams };
    };
    return this.#add({ id, caller, request, planOperator, compile });
  }

  async #add(uncompiled: UncompiledSubscription): Promise<void> {
    const { id, caller, request, planOperator, compile } = uncompiled;
    const before = await this.metastore.snapshot();
    const output = planOperator?.output ?? request.name;
    requireScope(caller, 'subscribe');
    if (output !== undefined) requirePublisher(caller, output);
    if (groupOfMember(id, before)) return;
    const candidate = await this.compiler.compileAndTry(uncompiled, before);
    const old = await findPredecessor(candidate, before, this.metastore.rows);
    const plan = async (snapshot: Snapshot, preparation: Preparation, haltPoint?: HaltPoint): Promise<Admission> => {
      const now = hasSameTables(snapshot, before) ? candidate : { ...candidate, ...compile(snapshot) };
      if (pluginsOf(now.queries).some((hash) => !snapshot.plugins.some((plugin) => plugin.hash === hash)))
        throw new Refusal(409, 'A plugin that it calls has just been deleted.');
      if ((await findPredecessor(now, snapshot, this.metastore.rows))?.id !== old?.id)
        throw new Refusal(409, `Another request has just made "${request.name}". Try again.`);
      // The row is read again, since its retention may have changed while it was being halted.
      const row = old && (await this.metastore.rows.findOneByOrFail(SubscriptionRow, { id: old.id }));
      const predecessor = row && haltPoint && predecessorOf(row, haltPoint);
      return this.admission.admit({ ...now, predecessor }, snapshot, preparation);
    };
    let last: { snapshot: Snapshot; preparation: Preparation; admission: Admission } | undefined;
    const admit = async (
      snapshot: Snapshot,
      preparation: Preparation,
      haltPoint?: HaltPoint,
    ): Promise<Admission | undefined> => {
      if (groupOfMember(id, snapshot)) return undefined;
      // The last attempt's plan holds if nothing has changed while its topics were created.
      if (last?.snapshot !== snapshot || last.preparation !== preparation)
        last = { snapshot, preparation, admission: await plan(snapshot, preparation, haltPoint) };
      const { admission } = last;
      preparation.requireTopics([...admission.topics, ...admission.routeTopics]);
      return admission;
    };
    if (!old)
      return this.preparations.run(async (preparation) => {
        await preparation.fetchExtents(candidate.streams);
        await this.queue.add(roundOf(candidate), (snapshot) => admit(snapshot, preparation));
      });
    const name = request.name ?? old.origin?.id ?? old.id;
    // The streams' ends are fetched once the old query has halted, so that none lies before its position.
    await this.halts.whileHalted(old.id, name, async (snapshot, haltPoint, preparation) => {
      const admission = await admit(snapshot, preparation, haltPoint);
      await this.admission.store(admission ? [admission] : [], snapshot);
    });
    await this.retention.apply([old.results]);
  }
}
