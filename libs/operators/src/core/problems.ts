import type { Batch } from '#batch';

/** Most messages come from a query's text, but a few come from the data, so their number needs a limit. */
const MESSAGES_MAX = 100;
const EXAMPLE_CHARACTERS_MAX = 60;
const REASON_CHARACTERS_MAX = 200;

/** One way in which a query had to leave items or values out. */
export interface QueryProblem {
  readonly message: string;
  count: number;
  readonly first: string;
}

/** What is wrong with a value. A problem shows this as its example, in place of the value. */
export interface Reason {
  readonly reason: string;
}

function describeExample(example: string | Reason | undefined): string {
  if (example === undefined) return '';
  if (typeof example === 'string') return `${JSON.stringify(example.slice(0, EXAMPLE_CHARACTERS_MAX))} at `;
  return `${example.reason.slice(0, REASON_CHARACTERS_MAX)}, at `;
}

export function describeProblem({ message, count, first }: QueryProblem): string {
  return `${message} (${count === 1 ? '1 item:' : `${count} items, the first:`} ${first})`;
}

/** Collects a query's problems. It counts each row once per message, however often the query trips over it. */
export class Problems {
  readonly #byMessage: Map<string, QueryProblem>;
  readonly #counted = new Map<Batch, Map<string, Set<number>>>();
  /** Where the problems that are new with this batch first occur. */
  readonly #firsts = new Map<string, { readonly batch: Batch; readonly row: number }>();
  /** A counter that grows with every change, so that a checkpoint can tell whether there was one. */
  revision = 0;

  constructor(known: readonly QueryProblem[] = []) {
    this.#byMessage = new Map(known.map((problem) => [problem.message, { ...problem }]));
  }

  endBatch(): void {
    if (this.#counted.size === 0) return;
    this.#counted.clear();
    this.#firsts.clear();
  }

  report(specific: string, batch: Batch, row: number, example?: string | Reason, trace?: string): void {
    const message = this.#bounded(specific);
    const byMessage = this.#counted.get(batch) ?? new Map<string, Set<number>>();
    const rows = byMessage.get(message) ?? new Set();
    if (rows.has(row)) return;
    this.#counted.set(batch, byMessage.set(message, rows.add(row)));

    const describe = (): string =>
      `${describeExample(example)}${batch.locate(row)}${trace === undefined ? '' : `, with ${trace}`}`;
    const known = this.#byMessage.get(message);
    const first = this.#firsts.get(message);
    // Each operator goes through the whole batch, so a later one may trip over an earlier row.
    if (!known || (first?.batch === batch && row < first.row)) {
      this.#firsts.set(message, { batch, row });
      if (known) this.#byMessage.set(message, { ...known, first: describe() });
    }
    this.add(message, 1, describe);
  }

  add(specific: string, count: number, first: () => string): void {
    const message = this.#bounded(specific);
    const problem = this.#byMessage.get(message) ?? { message, count: 0, first: first() };
    problem.count += count;
    this.#byMessage.set(message, problem);
    this.revision++;
  }

  /** Sets a problem that was counted elsewhere. It doesn't add up, since a hand-over may find it again. */
  put(problem: QueryProblem): void {
    this.#byMessage.set(this.#bounded(problem.message), { ...problem });
    this.revision++;
  }

  /** The problems sorted by message, because the order in which they are found depends on the batches. */
  list(): QueryProblem[] {
    return [...this.#byMessage.values()]
      .map((problem) => ({ ...problem }))
      .sort((a, b) => (a.message < b.message ? -1 : 1));
  }

  #bounded(message: string): string {
    return this.#byMessage.has(message) || this.#byMessage.size < MESSAGES_MAX ? message : 'other values were left out';
  }
}
