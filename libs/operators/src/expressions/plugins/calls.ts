import type { Batch } from '#batch';
import { PluginStopped, type PluginOutcome, type PluginHost, type PluginTuple, type PluginUse } from '#plan';

/** The answers of one plugin call on one batch: by row, or by its inputs if a row can make several calls. */
export class Answers {
  readonly byRow: (PluginOutcome[] | undefined)[];
  readonly byKey = new Map<string, PluginOutcome[]>();
  /** The calls that are about to be made: each one's row, inputs, and key if it has one. */
  wanted = { rows: [] as number[], inputs: [] as PluginTuple[], keys: new Set<string>() };

  constructor(
    readonly use: PluginUse,
    readonly batch: Batch,
  ) {
    this.byRow = new Array<undefined>(batch.length).fill(undefined);
  }
}

let queries = 0;

/** Makes an error handler that adds the item's place to why a plugin was stopped. `rows` are the plugin's rows. */
export function rethrowWithItem(batch: Batch, rows: ArrayLike<number>): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof PluginStopped) || error.row === undefined) throw error;
    throw new Error(error.message.replace(/$/m, () => ` (at ${batch.locate(rows[error.row as number])})`));
  };
}

/** One query's calls to plugins. They are gathered over a batch, and made together before any row is evaluated. */
export class PluginCalls {
  /** Whether expressions are being evaluated only to find out which calls they need. */
  isGathering = false;
  /** Counts how often an answer was needed that isn't there yet. */
  waits = 0;
  /** Counts how often an answer was needed for which the plugin had thrown. */
  throws = 0;
  readonly #query = ++queries;
  readonly #wanting: Answers[] = [];

  constructor(private readonly given?: PluginHost) {}

  get host(): PluginHost {
    if (!this.given) throw new Error('plugins are not run here');
    return this.given;
  }

  /** A call's answers on a batch. Equal calls have the same `identity`, and queries share the answers of pure ones. */
  answersOn(batch: Batch, identity: string, use: PluginUse, isPure: boolean): Answers {
    return batch.derived(isPure ? identity : `${this.#query} ${identity}`, () => new Answers(use, batch));
  }

  /** Notes a call for `makeWanted` to make. Rows must come in their order. */
  want(answers: Answers, row: number, inputs: PluginTuple, key: string | undefined): void {
    this.waits++;
    if (!this.#wanting.includes(answers)) {
      // A query that has failed may have left its wanted calls here, and this one must not make them.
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

  /** Makes the calls that have been noted. Returns whether one of them threw. */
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
