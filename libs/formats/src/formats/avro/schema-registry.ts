import { unescape } from 'node:querystring';
import { InputError } from '../../reading/input-error.js';
import { AvroError } from './cursor.js';
import { SchemaSource, SchemaSourceError } from './schema-source.js';
import { AvroSchema, parseDefinition, SCHEMA_BYTES_MAX, SCHEMA_TOO_LARGE } from './schema.js';

/** The time limit for fetching one id's schema, with all that it refers to. */
const TIMEOUT_MS = 10_000;
const REFERENCES_MAX = 100;

/** Sends a GET request. It must not follow redirects. */
type Get = (url: string, request: { headers: Record<string, string>; signal: AbortSignal }) => Promise<Response>;

interface RegistryAnswer {
  readonly schema: string;
  /** The registry leaves this out for Avro. */
  readonly schemaType?: unknown;
  readonly references?: unknown;
}

function routeOf(reference: unknown): string {
  const { subject, version } = (reference ?? {}) as { subject?: unknown; version?: unknown };
  if (typeof subject !== 'string' || typeof version !== 'number') throw new AvroError('a reference is malformed.');
  return `subjects/${encodeURIComponent(subject)}/versions/${version}`;
}

function definitionOf({ schema, schemaType = 'AVRO' }: RegistryAnswer): unknown {
  if (schemaType !== 'AVRO') throw new AvroError(`its type is ${JSON.stringify(schemaType)}, not Avro.`);
  return parseDefinition(schema);
}

async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > SCHEMA_BYTES_MAX) throw new AvroError(SCHEMA_TOO_LARGE);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** A Confluent schema registry. A user and password in its address are sent as Basic authentication, and never shown. */
export class SchemaRegistry extends SchemaSource {
  readonly #base: string;
  readonly #headers: Record<string, string> = { accept: 'application/vnd.schemaregistry.v1+json, application/json' };

  constructor(
    { origin, pathname, username, password }: URL,
    private readonly send: Get = (url, request) => fetch(url, { ...request, redirect: 'manual' }),
    private readonly timeoutMs = TIMEOUT_MS,
  ) {
    super();
    this.#base = origin + pathname.replace(/\/$/, '');
    if (username !== '')
      this.#headers.authorization = `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}`;
  }

  explainAbsence(): string {
    return "the schema registry doesn't have it.";
  }

  protected async lookUp(id: number): Promise<AvroSchema | undefined> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      const routes = new Set([`schemas/ids/${id}`]);
      const definitions: unknown[] = [];
      for (const route of routes) {
        const entry = await this.#get(route, signal).catch((error: unknown) => {
          const reason = `the schema ${id} can't be had: ${this.#explain(error, signal)}`;
          throw new SchemaSourceError(reason, { source: this.#base });
        });
        if (!entry && definitions.length === 0) return undefined;
        if (!entry) throw new AvroError(`it refers to ${route}, which the registry doesn't have.`);
        definitions.push(definitionOf(entry));
        for (const reference of [entry.references ?? []].flat()) routes.add(routeOf(reference));
        if (routes.size > 1 + REFERENCES_MAX) throw new AvroError(`it has more than ${REFERENCES_MAX} references.`);
      }
      return new AvroSchema(definitions);
    } catch (error) {
      if (!(error instanceof AvroError)) throw error;
      // The registry has answered, and an id's schema never changes, so waiting would not help.
      throw new InputError(`the schema ${id} can't be used: ${error.message}`, { source: this.#base });
    }
  }

  async #get(route: string, signal: AbortSignal): Promise<RegistryAnswer | undefined> {
    const response = await this.send(`${this.#base}/${route}`, { headers: this.#headers, signal });
    const text = await textOf(response);
    // Any server answers 404 at a wrong address. A registry adds a code of five digits.
    if (response.status === 404 && /"error_code"\s*:\s*404\d\d/.test(text)) return undefined;
    if (!response.ok) throw new AvroError(`the registry answered with the status ${response.status}.`);
    const entry = parseDefinition(text) as Partial<RegistryAnswer> | null;
    if (typeof entry?.schema !== 'string') throw new AvroError('the answer has no schema.');
    return entry as RegistryAnswer;
  }

  #explain(error: unknown, signal: AbortSignal): string {
    if (error instanceof AvroError) return error.message;
    if (signal.aborted) return `the registry didn't answer within ${this.timeoutMs / 1000} s.`;
    const { cause, message } = error as Error & { cause?: NodeJS.ErrnoException };
    return `the registry can't be reached (${cause?.code ?? cause?.message ?? message}).`;
  }
}
