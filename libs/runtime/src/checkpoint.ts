import { Packr } from 'msgpackr';
import type { Append, Claim, Commit, PlainMessage } from '#log';
import { NewerFormat } from '#plan';
import { EntryChecksums } from './entry-checksums.js';

const CHECKPOINT_VERSION = 2;
/** A checkpoint of this version has no checksum. It gets one with its next commit. */
const UNCHECKED_VERSION = 1;
/** A later version that works its checksum out in another way must give this entry another name. */
const CHECKSUM_KEY = 'checksum';
const ENTRY_BYTES_MAX = 8 * 2 ** 20;
const packr = new Packr({ useRecords: false, useBigIntExtension: true });

function requireSound(isSound: boolean, reason: string): void {
  if (!isSound) throw new Error(`the stored checkpoint is damaged: ${reason}`);
}

/** A pipeline's or connector's saved state, and the changes and outputs that its next commit will make together. */
export class Checkpoint {
  readonly #saved: Map<string, Buffer>;
  readonly #checksums: EntryChecksums;
  #state = new Map<string, Buffer | undefined>();
  #outputs: Commit['outputs'][number][] = [];
  #appends = new Map<string, Append['records']>();
  #messages: PlainMessage[] = [];
  pendingBytes = 0;

  constructor(private readonly claim: Claim) {
    this.#saved = new Map(claim.saved);
    const checksum = this.#saved.get(CHECKSUM_KEY);
    this.#saved.delete(CHECKSUM_KEY);
    this.#checksums = new EntryChecksums(this.#saved);
    if (checksum) requireSound(checksum.equals(this.#checksums.total()), 'it fails its checksum');
    const version = this.take<number>('version');
    if (version !== undefined && version > CHECKPOINT_VERSION)
      throw new NewerFormat(`the checkpoint has version ${version}, which needs a newer StarGlobe`);
    const isNew = claim.saved.size === 0;
    requireSound(isNew || version === UNCHECKED_VERSION || checksum !== undefined, 'its checksum is missing');
    if (version !== CHECKPOINT_VERSION) this.set('version', CHECKPOINT_VERSION);
  }

  /** Hands a saved entry over, once. */
  take<Value>(key: string): Value | undefined {
    const bytes = this.#saved.get(key);
    this.#saved.delete(key);
    return bytes && (packr.unpack(bytes) as Value);
  }

  /** Hands over the saved entries `kind/NAME`, by name. */
  takeAll<Value>(kind: string): Map<string, Value> {
    const keys = [...this.#saved.keys()].filter((key) => key.startsWith(`${kind}/`));
    return new Map(keys.map((key) => [key.slice(kind.length + 1), this.take(key) as Value]));
  }

  /** `undefined` removes the entry. */
  set(key: string, value: unknown): void {
    const bytes = value === undefined ? undefined : Buffer.from(packr.pack(value));
    if (bytes && bytes.length > ENTRY_BYTES_MAX)
      throw new Error(`a piece of state is larger than ${ENTRY_BYTES_MAX / 2 ** 20} MB`);
    this.#state.set(key, bytes);
    this.pendingBytes += bytes?.length ?? 0;
  }

  output(record: Commit['outputs'][number]): void {
    this.#outputs.push(record);
    this.pendingBytes += record.bytes.length;
  }

  /** Once for each stream and commit. */
  append(stream: string, records: Append['records']): void {
    if (records.length > 0) this.#appends.set(stream, records);
  }

  publish(message: PlainMessage): void {
    this.#messages.push(message);
    this.pendingBytes += message.value.length;
  }

  /** Returns whether there was anything to commit. */
  async commit(): Promise<boolean> {
    const commit = { outputs: this.#outputs, appends: this.#appends, messages: this.#messages, state: this.#state };
    if (commit.outputs.length + commit.appends.size + commit.messages.length + commit.state.size === 0) return false;
    for (const [key, bytes] of commit.state) this.#checksums.set(key, bytes);
    if (commit.state.size > 0) commit.state.set(CHECKSUM_KEY, this.#checksums.total());
    [this.#appends, this.#messages] = [new Map<string, Append['records']>(), []];
    [this.#outputs, this.#state, this.pendingBytes] = [[], new Map<string, Buffer | undefined>(), 0];
    await this.claim.commit(commit);
    return true;
  }

  release(): Promise<void> {
    return this.claim.release();
  }
}
