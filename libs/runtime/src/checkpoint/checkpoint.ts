import type { Append, Claim, PlainMessage } from '#log';
import { CheckpointEntries } from './entries.js';
import { CheckpointIntegrity } from './integrity.js';

/** The part of a claim that a source or a delivery may use. */
export type CheckpointAccess = Pick<Claim, 'saved' | 'commit'>;

/** The saved state of a source or a delivery. Its next commit stores changes, items and messages together. */
export class Checkpoint extends CheckpointEntries {
  readonly #integrity: CheckpointIntegrity;
  #appends = new Map<string, Append['records']>();
  #messages: PlainMessage[] = [];

  constructor(private readonly access: CheckpointAccess) {
    super(access.saved);
    this.#integrity = new CheckpointIntegrity(access.saved);
  }

  /** Adds records to the next commit. Call it at most once for each stream and commit. */
  append(stream: string, records: Append['records']): void {
    if (records.length > 0) this.#appends.set(stream, records);
  }

  publish(message: PlainMessage): void {
    this.#messages.push(message);
  }

  async commit(): Promise<void> {
    const appends = this.#appends;
    const messages = this.#messages;
    const state = this.#integrity.seal(this.takeChanges());
    if (appends.size + messages.length + state.size === 0) return;
    this.#appends = new Map();
    this.#messages = [];
    await this.access.commit({ outputs: [], appends, messages, state });
  }
}
