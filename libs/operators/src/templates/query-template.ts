import type { Batch } from '#batch';
import { BoundedCache, oncePerObject } from '#common';
import { expressionsOf, fingerprint, stagesOf, type Descend, type Query } from '#plan';
import { createConstruct } from '../stages/construct.js';
import { NO_DATASETS, type Datasets } from '../datasets/datasets.js';
import { keepsItems } from '../stages/descend.js';
import { RowScope, THROW_ON_PROBLEM } from '../expressions/scope.js';
import type { Watch } from '../expressions/work-meter.js';
import { createFilter } from '../stages/filter.js';
import { LeadingSteps } from '../core/leading-steps.js';
import type { Operator, RowSelection } from '../core/operator.js';
import { isShareable } from '../core/sharing.js';
import type { Constants } from '../expressions/constants.js';
import { parameterize } from './parameterize.js';

/** These bound the memory of the templates that are kept for queries to come. */
const TEMPLATES_MAX = 1000;
const KEY_CHARACTERS_MAX = 20_000;

/** What a template needs of the query on whose behalf it runs. */
export interface TemplateCaller {
  readonly constants: Constants;
  readonly leading: LeadingSteps;
  readonly datasets?: () => Datasets;
  watch?: Watch;
}

/**
 * The one compiled form of all the stateless queries that differ only in their filters' constants. It evaluates
 * pairs of a query and a row, so a query that matches few rows needs no operators of its own.
 */
export class QueryTemplate {
  #caller: TemplateCaller | undefined;
  #operators: readonly Operator[] | undefined;
  readonly #descents: readonly Descend[];
  readonly #scope = new RowScope(THROW_ON_PROBLEM, () => this.#caller?.datasets?.() ?? NO_DATASETS);

  /** `generic` has parameters in place of the constants. */
  constructor(readonly generic: Query) {
    this.#descents = stagesOf(generic.plan).filter((stage) => stage.kind === 'descend');
  }

  /**
   * Returns the caller's results for these rows. It returns undefined if the rows are not the items themselves, or if
   * one has a bad value or passes a limit. The query's own operators then have to take the rows, and word the message.
   */
  run(caller: TemplateCaller, input: RowSelection): Batch | undefined {
    if (!this.#descents.every(({ steps }) => keepsItems(steps, input.batch, caller.leading))) return undefined;
    const scope = this.#scope;
    this.#caller = caller;
    scope.constants = caller.constants;
    scope.work.watch = caller.watch;
    scope.work.startBatch();
    try {
      let selection = input;
      // No operator returns a promise, since a template calls no plugin and reads no catalogue.
      for (const operator of (this.#operators ??= this.#compile()))
        selection = operator.push(selection) as RowSelection;
      return selection.batch;
    } catch {
      // A watch that has stopped the query throws again.
      caller.watch?.();
      return undefined;
    } finally {
      scope.release();
      this.#caller = scope.work.watch = undefined;
    }
  }

  #compile(): Operator[] {
    const { plan } = this.generic;
    const predicates = stagesOf(plan).flatMap((stage) => (stage.kind === 'filter' ? [stage.predicate] : []));
    const filters = predicates.map((predicate) => createFilter(predicate, this.#scope));
    return [...filters, createConstruct(plan.result, this.#scope)];
  }
}

const templates = new BoundedCache<QueryTemplate>(TEMPLATES_MAX);

/** Whether the query only filters its stream's items and builds results of them, which depend on the item alone. */
function isStateless({ plan }: Query): boolean {
  const [, ...stages] = stagesOf(plan.input);
  return stages.every(({ kind }, place) => kind === 'filter' || (kind === 'descend' && place === 0));
}

/** A query's template and constants. Undefined for a huge query, and for one with state, plugins or catalogues. */
export const templateOf = oncePerObject((query: Query) => {
  if (!isStateless(query)) return undefined;
  const { generic, constants } = parameterize(query);
  const key = fingerprint(generic.plan);
  if (key.length > KEY_CHARACTERS_MAX) return undefined;
  if (!stagesOf(generic.plan).flatMap(expressionsOf).every(isShareable)) return undefined;
  return { template: templates.get(key, () => new QueryTemplate(generic)), constants };
});
