import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { Refusal, type Caller, type SubscriptionRequest } from '#control';
import { viewOf, type CompiledQueries } from '../../access/index.js';
import { Metastore, type Snapshot } from '../../store/index.js';
import { SamplingService } from '../statistics/sampling.service.js';
import { compileSubscription } from './compile-subscription.js';
import { withNaming } from './naming.js';
import type { NewSubscription } from './new-subscription.js';
import { seenFieldsOf } from './tables.js';
import { TrialsService } from './trials.service.js';

/** A subscription before it is compiled. It is compiled again if streams, datasets or plugins change meanwhile. */
export interface UncompiledSubscription extends Omit<NewSubscription, keyof CompiledQueries | 'trial' | 'predecessor'> {
  readonly compile: (snapshot: Snapshot) => CompiledQueries;
}

/** Compiles a request's queries against what its caller may see. Call it without holding the metastore's lock. */
@Injectable()
export class SubscriptionCompiler {
  constructor(
    private readonly metastore: Metastore,
    private readonly trials: TrialsService,
    private readonly sampling: SamplingService,
  ) {}

  /** Compiles a subscription that is only to be explained. Also returns the caller's view of the metastore. */
  async preview(request: SubscriptionRequest, caller: Caller): Promise<[candidate: NewSubscription, view: Snapshot]> {
    const uncompiled = await this.prepare(randomUUID(), request, caller);
    const snapshot = await this.metastore.snapshot();
    return [await this.compileAndTry(uncompiled, snapshot), viewOf(snapshot, caller)];
  }

  async compile(query: string, snapshot: Snapshot, caller: Caller): Promise<CompiledQueries> {
    const seen = await seenFieldsOf([query], snapshot, this.sampling);
    return compileSubscription({ query, from: 'start' }, snapshot, seen, caller);
  }

  /** Settles the name of the results, and samples the streams whose fields the compiler needs to know. */
  async prepare(id: string, asked: SubscriptionRequest, caller: Caller): Promise<UncompiledSubscription> {
    const view = viewOf(await this.metastore.snapshot(), caller);
    const { request, eventType } = withNaming(asked, view);
    if (request.private && request.name === undefined)
      throw new Refusal(400, '"private" needs a "name". Without one, only its owner reads a subscription anyway.');
    const seen = await seenFieldsOf([request.query, request.fallback ?? ''], view, this.sampling);
    const compile = (current: Snapshot): CompiledQueries =>
      compileSubscription(request, viewOf(current, caller), seen, caller);
    return { id, caller, request, eventType, compile };
  }

  async compileAndTry(
    { compile, ...uncompiled }: UncompiledSubscription,
    snapshot: Snapshot,
  ): Promise<NewSubscription> {
    const compiled = compile(snapshot);
    return {
      ...uncompiled,
      ...compiled,
      trial: await this.trials.of(compiled.queries[0], compiled.streams[0], snapshot),
    };
  }
}
