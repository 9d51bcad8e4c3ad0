import { Structure, type Batch, type Field } from '#batch';
import { requireKnownPaths, requireUnambiguousPaths, type Awaitable, type Datasets } from '#operators';
import { hasRepeatedName } from '#plan';
import type { BoundedInput, InputPart } from './bounded.js';
import { Dispatcher, type Consumer } from './dispatcher.js';
import type { Execution } from './execution.js';
import type { ScheduledCursor, Remainder } from './scheduler.js';

/** A query as the consumer of one input. A join of a stream with itself has several scans of that input. */
interface QueryConsumer extends Consumer {
  readonly execution: Execution;
  readonly scans: readonly number[];
}

/** Reads a bounded input for all the queries that scan it, and observes the paths of its items. */
export class InputCursor implements ScheduledCursor {
  readonly owners = [];
  readonly structure = new Structure();
  /** How many items the queries have run on, in all partitions. */
  position = 0;
  readonly #consumers: readonly QueryConsumer[];
  readonly #joins: readonly QueryConsumer[];
  readonly #dispatcher: Dispatcher<QueryConsumer>;
  #parts: AsyncIterator<InputPart, void> | undefined;
  /** The part for the next turn. Undefined at the end of the partition. */
  #next: InputPart | undefined;

  constructor(
    readonly input: string,
    private readonly bounded: BoundedInput,
    executions: readonly Execution[],
    datasets: Datasets,
    private readonly onProgress?: () => Awaitable<void>,
  ) {
    this.#consumers = executions.flatMap((execution): QueryConsumer[] => {
      const scans = execution.scansOf(bounded);
      const needs: QueryConsumer['needs'] = () => scans.map((scan) => execution.needsOf(scan));
      return scans.length > 0 ? [{ execution, scans, filter: execution.query, needsEveryBatch: false, needs }] : [];
    });
    this.#joins = this.#consumers.filter(({ execution }) => execution.inputs.length > 1);
    this.#dispatcher = new Dispatcher(datasets);
    this.#dispatcher.follow(this.#consumers, datasets);
  }

  get isAhead(): boolean {
    return this.#joins.some(({ execution, scans }) => scans.some((scan) => execution.isAhead(scan)));
  }

  /** Reads a partition up to its first part with items or a schema, and checks the queries against the schema. */
  async open(partition: number): Promise<void> {
    const { bounded } = this;
    this.#parts = bounded.read(this.#dispatcher.wanted, partition);
    do await this.#readNext();
    while (this.#next?.batch.length === 0 && !this.#next.schema);
    const schema = bounded.schema ?? (bounded.hasOneHeader ? this.#next?.schema : undefined);
    if (schema) this.#check(requireKnownPaths, schema);
  }

  async advance(): Promise<Remainder> {
    if (!this.#next) {
      for (const { execution, scans } of this.#consumers) for (const scan of scans) await execution.end(scan);
      return 'ended';
    }
    if (this.#next.batch.length > 0) await this.#push(this.#next.batch);
    await this.#readNext();
    return 'backlog';
  }

  async #push(batch: Batch): Promise<void> {
    for (const [{ execution, scans }, rows] of this.#dispatcher.dispatch(batch)) {
      for (const scan of scans) {
        // An `await` for each of thousands of queries would cost more than their work.
        const waiting = execution.push(batch, rows, scan);
        if (waiting) await waiting;
      }
    }
    this.position += batch.length;
    await this.onProgress?.();
  }

  async #readNext(): Promise<void> {
    // The last part can be freed while the next is parsed.
    this.#next = undefined;
    const next = await this.#parts?.next();
    if (!next || next.done) return;
    const { structure } = this;
    const sizeBefore = structure.size;
    structure.absorbDeclared(next.value.fields ?? []);
    structure.observe(next.value.batch);
    if (structure.size > sizeBefore && hasRepeatedName(structure.items))
      this.#check(requireUnambiguousPaths, structure.items);
    this.#next = next.value;
  }

  #check(requirement: typeof requireKnownPaths, fields: readonly Field[]): void {
    for (const { execution } of this.#consumers)
      execution.check((query) => requirement(query, fields, this.bounded.stream));
  }
}
