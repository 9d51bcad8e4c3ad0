import type { DeliveryPlace } from '#control';
import type { Log } from '#log';
import type { SendFailure } from '#notify';
import { Checkpoint } from '#runtime';
import { cutShort } from './content/template.js';
import { migrateBareKeys, CheckpointParts } from './shared-claim.js';
import type { HeldBack } from './sink.js';

export const SET_ASIDE_MAX = 10_000;
const REASON_CHARACTERS_MAX = 500;
const REASONS_SHOWN = 3;
const ENTRY = 'aside';

/** A result that has not reached all who should get it. The result itself stays in the results topic. */
export interface SetAsideResult extends SendFailure {
  readonly position: number;
  readonly failedMs: number;
  /** The delivery will try the result again without being asked. */
  readonly isRetrying: boolean;
  /** Set if the entry is the rate cap's notice of these results. It then has the position of the first of them. */
  readonly notice?: HeldBack;
}

interface Summary {
  /** The number of results that wait for the owner's decision. */
  readonly setAside: number;
  readonly retrying: number;
  readonly warnings: readonly string[];
}

/** The results that a delivery has set aside, each an entry of its checkpoint. Past the limit, the oldest go. */
export class SetAsideList {
  /** The results by position, oldest first. */
  readonly #results: Map<number, SetAsideResult>;
  /** The positions that have changed since the last save, and whether the checkpoint has an entry for each. */
  readonly #unsaved = new Map<number, boolean>();
  #summary: Summary | undefined;

  constructor(private readonly checkpoint: Checkpoint) {
    const saved = [...checkpoint.takeAll<SetAsideResult>(ENTRY).values()].sort((a, b) => a.position - b.position);
    this.#results = new Map(saved.map((result) => [result.position, result]));
  }

  get all(): SetAsideResult[] {
    return [...this.#results.values()];
  }

  get summary(): Summary {
    return (this.#summary ??= this.#summarize());
  }

  get(position: number): SetAsideResult | undefined {
    return this.#results.get(position);
  }

  set(result: SetAsideResult): void {
    this.#noteChange(result.position);
    this.#results.set(result.position, { ...result, reason: cutShort(result.reason, REASON_CHARACTERS_MAX) });
    if (this.#results.size <= SET_ASIDE_MAX) return;
    const [oldest] = this.#results.keys();
    this.delete(oldest);
  }

  delete(position: number): void {
    this.#noteChange(position);
    this.#results.delete(position);
    if (!this.#unsaved.get(position)) this.#unsaved.delete(position);
  }

  /** Stages the changes for the next commit. Until this is called, a commit stores none of them. */
  save(): void {
    for (const position of this.#unsaved.keys()) this.checkpoint.set(`${ENTRY}/${position}`, this.get(position));
    this.#unsaved.clear();
  }

  #noteChange(position: number): void {
    if (!this.#unsaved.has(position)) this.#unsaved.set(position, this.#results.has(position));
    this.#summary = undefined;
  }

  #summarize(): Summary {
    const { all } = this;
    const retrying = all.filter(({ isRetrying }) => isRetrying).length;
    const reasons = new Set(
      all.map(({ isRetrying, reason }) => `some results are ${isRetrying ? 'tried again' : 'set aside'}: ${reason}`),
    );
    const warnings = [...reasons].slice(-REASONS_SHOWN);
    if (all.length === SET_ASIDE_MAX) warnings.push(`only the last ${SET_ASIDE_MAX} results that failed are listed`);
    return { setAside: all.length - retrying, retrying, warnings };
  }
}

/** Reads what a delivery has set aside as of its last commit, oldest first, without disturbing the delivery. */
export async function readSetAside(log: Log, place: DeliveryPlace): Promise<SetAsideResult[]> {
  const saved = await log.readCheckpoint(place.checkpoint);
  const entries = new CheckpointParts(saved, migrateBareKeys(saved, place.checkpoint)).entriesOf(place.id);
  const commit = (): Promise<void> => Promise.reject(new Error('the checkpoint is not claimed'));
  return new SetAsideList(new Checkpoint({ saved: entries, commit })).all;
}
