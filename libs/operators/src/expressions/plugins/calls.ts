import type { Batch } from '#batch';
import { PluginStopped, type Outcome, type PluginHost, type PluginRow, type PluginUse } from '#plan';

/** What a call has given on one batch: by row, or by its inputs if a row can have several. */
export class Answers {
  readonly byRow: (Outcome[] | undefined)[];
  readonly byKey = new Map<string, Outcome[]>();
  /** The calls that are about to be made: each one's row, inputs, and key if it has one. */
  wanted = { rows: [] as number[], inputs: [] as PluginRow[], keys: new Set<string>() };

  constructor(
    readonly use: PluginUse,
    readonly batch: Batch,
  ) {
    this.byRow = new Array<undefined>(batch.length).fill(undefined);
  }
}

let queries = 0;

/** Adds its item to the reason why a plugin was stopped. `rows` are those that it was given. */
export function rethrowWithItem(batch: Batch, rows: ArrayLike<number>): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PluginStopped) || error.row === undefined) throw error;
    throw new Error(error.message.replace(/$/m, () => ` (at ${batch.locate(rows[error.row as number])})`));
  };
}

/** One query's calls to plugins. They are gathered over a batch, and made together before any row is evaluated. */
export class PluginCalls {
  /** Evaluation only serves to find out which calls are needed. */
  isGathering = false;
  /** Grows whenever an answer is needed that isn't there. */
  waits = 0;
  /** Grows whenever an answer is needed that is a throw. */
  throws = 0;
  readonly #query = ++queries;
  readonly #wanting: Answers[] = [];

  constructor(private readonly given?: PluginHost) {}

  get host(): PluginHost {
    if (!this.given) throw new Error('plugins are not run here');
    return this.given;
  }

  /** `identity` is equal for calls that mean the same. Queries take turns on a batch, and share the answers of pure calls. */
  answersOn(batch: Batch, identity: string, use: PluginUse, isPure: boolean): Answers {
    return batch.derived(isPure ? identity : `${this.#query} ${identity}`, () => new Answers(use, batch));
  }

  /** Rows come in their order. */
  want(answers: Answers, row: number, inputs: PluginRow, key: string | undefined): void {
    this.waits++;
    if (!this.#wanting.includes(answers)) {
      // What a query that has failed wanted is not this one's business.
      answers.wanted = { rows: [], inputs: [], keys: new Set() };
      this.#wanting.push(answers);
    }
    const { wanted } = answers;
    const isKnown = key === undefined ? wanted.rows[wanted.rows.length - 1] === row : wanted.keys.has(key);
    if (isKnown) return;
    if (key !== undefined) wanted.keys.add(key);
    wanted.rows.push(row);
    wanted.inputs.push(inputs);
  }

  /** Returns whether one of the calls threw. */
  async makeWanted(): Promise<boolean> {
    let hasThrown = false;
    for (const { use, batch, wanted, byRow, byKey } of this.#wanting.splice(0)) {
      const outcomes = await this.host.map(use, wanted.inputs).catch(rethrowWithItem(batch, wanted.rows));
      if (wanted.keys.size > 0) [...wanted.keys].forEach((key, i) => byKey.set(key, outcomes[i]));
      else for (let i = 0; i < outcomes.length; i++) byRow[wanted.rows[i]] = outcomes[i];
      hasThrown ||= outcomes.some((own) => own.length > 0 && own[0].kind === 'threw');
    }
    return hasThrown;
  }
}
