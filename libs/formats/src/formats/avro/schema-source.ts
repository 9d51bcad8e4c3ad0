import { InputError } from '../../reading/input-error.js';
import type { AvroSchema } from './schema.js';

/** After this long, an id that was unknown or unusable is looked up again. */
const ABSENCE_MS = 10_000;
const ENTRIES_MAX = 1000;

/** Thrown if a folder or registry can't be reached or its answer can't be used, which is no fault of the message. */
export class SchemaSourceError extends InputError {}

/** Thrown for a framed message whose id has no schema, so that it can't be read and its end can't be found. */
export class UnknownSchemaError extends InputError {}

/** Finds the schemas that framed messages name by id, and remembers them, since an id's schema never changes. */
export abstract class SchemaSource {
  readonly #entries = new Map<number, { readonly schema: Promise<AvroSchema | undefined>; staleMs: number }>();

  /** Returns undefined for an unknown id. Throws a SchemaSourceError, or another InputError for an unusable schema. */
  find(id: number): Promise<AvroSchema | undefined> {
    const known = this.#entries.get(id);
    if (known && Date.now() < known.staleMs) return known.schema;
    const entry = { schema: this.lookUp(id), staleMs: Infinity };
    entry.schema.then(
      (schema) => (entry.staleMs = schema ? Infinity : Date.now() + ABSENCE_MS),
      (error) => (entry.staleMs = error instanceof SchemaSourceError ? 0 : Date.now() + ABSENCE_MS),
    );
    if (this.#entries.size >= ENTRIES_MAX) this.#entries.clear();
    this.#entries.set(id, entry);
    return entry.schema;
  }

  /** Says why an id has no schema, in words that complete the sentence "The schema id is N, but". */
  abstract explainAbsence(id: number): string;

  protected abstract lookUp(id: number): Promise<AvroSchema | undefined>;
}
