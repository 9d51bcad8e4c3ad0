import { Structure, type Batch, type Field } from '#batch';
import { hasRepeatedName } from '#plan';
import type { CheckpointEntries } from '../checkpoint/entries.js';

/** The paths that one stream's items have had, kept in the checkpoint. */
export class StreamPaths {
  /** This object is replaced whenever the paths change, so its identity can be compared. */
  seen: { readonly fields: readonly Field[]; readonly size: number };
  /** Whether a schema has given one name to several fields. A query may not use such a name. */
  hasRepeatedNames: boolean;
  readonly #structure: Structure;

  constructor(
    private readonly entries: CheckpointEntries,
    private readonly key: string,
    saved: Field[] | undefined,
  ) {
    this.#structure = new Structure(saved);
    this.seen = { fields: this.#structure.items, size: this.#structure.size };
    this.hasRepeatedNames = hasRepeatedName(this.seen.fields);
  }

  observe(batch: Batch): void {
    this.#note(this.#structure.observe(batch));
  }

  /** Adds paths that another pipeline or peer has seen. */
  absorb(fields: readonly Field[]): void {
    this.#note(this.#structure.absorb(fields));
  }

  /** Adds the paths of a schema, which come with each record. */
  absorbDeclared(fields: readonly Field[]): void {
    this.#note(this.#structure.absorbDeclared(fields));
  }

  #note(haveChanged: boolean): void {
    if (!haveChanged) return;
    this.seen = { fields: this.#structure.items, size: this.#structure.size };
    this.hasRepeatedNames = hasRepeatedName(this.seen.fields);
    this.entries.set(this.key, this.seen.fields);
  }
}

/** The paths of a pipeline's own stream and of its members' side inputs, by topic. */
export class PathsByStream {
  readonly #byTopic = new Map<string, StreamPaths>();

  constructor(
    private readonly entries: CheckpointEntries,
    private readonly source: string,
  ) {
    this.#byTopic.set(source, new StreamPaths(entries, 'structure', entries.take('structure')));
    for (const [topic, saved] of entries.takeAll<Field[]>('paths')) this.#add(topic, saved);
  }

  /** The number of paths of all the streams together. */
  get count(): number {
    return [...this.#byTopic.values()].reduce((sum, { seen }) => sum + seen.size, 0);
  }

  of(topic = this.source): StreamPaths {
    return this.#byTopic.get(topic) ?? this.#add(topic, undefined);
  }

  /** Adds the paths that other pipelines have stored. */
  absorb(stored: CheckpointEntries): void {
    this.of().absorb(stored.take('structure') ?? []);
    for (const [topic, fields] of stored.takeAll<Field[]>('paths')) this.of(topic).absorb(fields);
  }

  #add(topic: string, saved: Field[] | undefined): StreamPaths {
    const paths = new StreamPaths(this.entries, `paths/${topic}`, saved);
    this.#byTopic.set(topic, paths);
    return paths;
  }
}
