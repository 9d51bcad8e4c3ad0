import { BatchBuilder, type Batch } from '#batch';
import { NO_ROWS, type Awaitable, type Operator, type RowSelection } from './operator.js';
import { nodesOf, ResultSize } from './result-size.js';

/** The operators that one scan's items go through, each with the number of the input at which they enter it. */
export type Route = readonly (readonly [operator: Operator, stream: number])[];
export type RouteSteps = Generator<Awaitable<RowSelection>, void, RowSelection>;

/** Takes results batch by batch. If it returns a promise, the query waits for that. */
export type ResultCallback = (results: Batch) => Awaitable<void>;

/** Gathers what reaches the end of a route. Most pushes give one batch, which isn't copied. */
export class ResultCollector {
  #only = NO_ROWS;
  #copies: { readonly size: ResultSize; readonly builder: BatchBuilder } | undefined;

  /** With `onResults`, each batch goes there at once, and nothing is gathered. */
  constructor(private readonly onResults?: ResultCallback) {}

  add(batch: Batch): Awaitable<void> {
    if (this.onResults) return this.onResults(batch);
    if (batch.length === 0) return;
    if (this.#only.length === 0) return void (this.#only = batch);
    const batches = this.#copies ? [batch] : [this.#only, batch];
    if (!this.#copies) {
      const size = new ResultSize();
      this.#copies = { size, builder: new BatchBuilder(size.text) };
    }
    const { size, builder } = this.#copies;
    for (const own of batches) {
      for (let row = 0; row < own.length; row++) {
        size.addNodes(nodesOf(own.shape(row)));
        size.endItem(builder.copyItem(own, row));
      }
    }
  }

  get batch(): Batch {
    return this.#copies?.builder.toBatch(() => 'a result') ?? this.#only;
  }
}

/** Runs the steps to their end, and returns the results. It returns a promise only if a step yields one. */
export function drive(steps: RouteSteps, results: ResultCollector, last?: RowSelection): Awaitable<Batch> {
  for (let step = steps.next(last as RowSelection); ; step = steps.next(step.value)) {
    if (step.done) return results.batch;
    if (step.value instanceof Promise) return step.value.then((selection) => drive(steps, results, selection));
  }
}

/** Takes the output of the operator at a place on the route, and its further batches, to the route's end. */
export function* handOn(
  route: Route,
  place: number,
  output: Awaitable<RowSelection>,
  results: ResultCollector,
): RouteSteps {
  for (let part: Awaitable<RowSelection> | undefined = output; part; part = route[place][0].more?.())
    yield* follow(route, place + 1, yield part, results);
}

export function* follow(route: Route, start: number, selection: RowSelection, results: ResultCollector): RouteSteps {
  for (let place = start; place < route.length; place++) {
    const [operator, stream] = route[place];
    if (operator.more) return yield* handOn(route, place, operator.push(selection, stream), results);
    const output = operator.push(selection, stream);
    selection = output instanceof Promise ? yield output : output;
  }
  const taken = results.add(selection.batch);
  if (taken) yield taken.then(() => selection);
}

/** Whether an operator's stream still has finite input to come. */
export type IsFinite = (operator: Operator, stream: number) => boolean;

/** Tells the operators from `start` on that their finite input is over, up to one that waits for another's. */
export function* leaveFinite(route: Route, start: number, isFinite: IsFinite, results: ResultCollector): RouteSteps {
  for (let place = start; place < route.length; place++) {
    const [operator, stream] = route[place];
    if (isFinite(operator, stream)) return;
    if (operator.goLive) yield* handOn(route, place, operator.goLive(stream), results);
  }
}

/** Tells a route's operators that its stream has ended. `isFinite` is given if it ends with its finite input. */
export function* finish(route: Route, results: ResultCollector, isFinite?: IsFinite): RouteSteps {
  for (const [place, [operator, stream]] of route.entries()) {
    if (operator.end) yield* handOn(route, place, operator.end(stream), results);
    if (!operator.isOpen) continue;
    if (isFinite) yield* leaveFinite(route, place + 1, isFinite, results);
    return;
  }
}
