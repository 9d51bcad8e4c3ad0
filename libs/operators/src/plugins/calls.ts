import type { Batch } from '#batch';
import type { Outcome, PluginHost, PluginRow, PluginUse } from '#plan';

/** What a call has given on one batch: by row, or by its inputs if a row can have several. */
export class Answers {
  readonly byRow: (Outcome[] | undefined)[];
  readonly byKey = new Map<string, Outcome[]>();

  constructor(
    readonly use: PluginUse,
    rows: number,
  ) {
    this.byRow = new Array<undefined>(rows).fill(undefined);
  }
}

type Memo = WeakMap<Batch, Map<string, Answers>>;

/** Queries that get the same batch share the answers of pure calls. */
const shared: Memo = new WeakMap();

/** One query's calls to plugins. They are gathered over a batch, and made together before any row is evaluated. */
export class PluginCalls {
  /** Evaluation only serves to find out which calls are needed. */
  isGathering = false;
  /** Grows whenever an answer is needed that isn't there. */
  waits = 0;
  /** Grows whenever an answer is needed that is a throw. */
  throws = 0;
  readonly #own: Memo = new WeakMap();
  #wanted = new Map<Answers, { keys: (number | string)[]; rows: PluginRow[]; texts: Set<string> }>();

  constructor(private readonly given?: PluginHost) {}

  get host(): PluginHost {
    if (!this.given) throw new Error('plugins are not run here');
    return this.given;
  }

  /** `identity` is equal for calls that mean the same. */
  answersOn(batch: Batch, identity: string, use: PluginUse, isPure: boolean): Answers {
    const memo = isPure ? shared : this.#own;
    const byIdentity = memo.get(batch) ?? new Map<string, Answers>();
    const answers = byIdentity.get(identity) ?? new Answers(use, batch.length);
    memo.set(batch, byIdentity.set(identity, answers));
    return answers;
  }

  /** Whether the row has just been asked for. Rows come in their order. */
  isWanted(answers: Answers, row: number): boolean {
    return this.#wanted.get(answers)?.keys.at(-1) === row;
  }

  want(answers: Answers, key: number | string, row: PluginRow): void {
    let wanted = this.#wanted.get(answers);
    if (!wanted) this.#wanted.set(answers, (wanted = { keys: [], rows: [], texts: new Set() }));
    if (typeof key === 'string' && wanted.texts.size === wanted.texts.add(key).size) return;
    wanted.keys.push(key);
    wanted.rows.push(row);
  }

  async makeWanted(): Promise<void> {
    const wanted = this.#wanted;
    this.#wanted = new Map();
    for (const [answers, { keys, rows }] of wanted) {
      const outcomes = await this.host.map(answers.use, rows);
      keys.forEach((key, i) =>
        typeof key === 'string' ? answers.byKey.set(key, outcomes[i]) : (answers.byRow[key] = outcomes[i]),
      );
    }
  }
}
