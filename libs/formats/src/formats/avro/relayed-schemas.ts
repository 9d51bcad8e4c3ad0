import { SchemaSource } from './schema-source.js';
import { unpackSchema, type AvroSchema } from './schema.js';

/** Gives an id's schema, or why there is none, in a form that can be sent to another thread. */
export type SchemaLookup = (id: number) => Promise<{ readonly packed: Buffer } | { readonly absence: string }>;

export function schemaLookupOf(source: SchemaSource): SchemaLookup {
  return async (id) => {
    const schema = await source.find(id);
    return schema ? { packed: schema.packed } : { absence: source.explainAbsence(id) };
  };
}

/** The schemas of another thread's source, for one input. That source remembers them, so this one doesn't. */
export class RelayedSchemas extends SchemaSource {
  readonly #absences = new Map<number, string>();

  constructor(private readonly ask: SchemaLookup) {
    super();
  }

  override find(id: number): Promise<AvroSchema | undefined> {
    return this.lookUp(id);
  }

  explainAbsence(id: number): string {
    return this.#absences.get(id) as string;
  }

  protected async lookUp(id: number): Promise<AvroSchema | undefined> {
    const answer = await this.ask(id);
    if ('packed' in answer) return unpackSchema(answer.packed);
    this.#absences.set(id, answer.absence);
    return undefined;
  }
}
