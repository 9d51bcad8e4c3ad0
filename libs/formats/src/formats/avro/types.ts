import { repeatedName } from '#plan';
import { INPUT_LIMITS } from '../../limits.js';
import { readAnnotation, type Annotation } from './annotation.js';
import { AvroError } from './cursor.js';
import { divideIntoRuns, type FieldRun } from './field-runs.js';
import { logicalScalar } from './logical-types.js';
import { binary, enumeration, PRIMITIVES, type Scalar } from './scalars.js';

const NAME_CHARACTERS_MAX = 1000;
/** Each choice of wanted fields divides a record at other places. Past this many ranges, their runs are dropped. */
const FIELD_RANGES_MAX = 256;

type Encoding = keyof typeof PRIMITIVES | 'decimal' | 'fixed' | 'enum' | 'record' | 'array' | 'map' | 'union';

const WIDTHS: Partial<Record<Encoding, number>> = { null: 0, float: 4, double: 8 };

/** A type of a schema. All kinds share this class, which keeps loops over them quick. Recursive types form cycles. */
export class AvroType {
  /** A record's fields, a union's branches, or the one type of an array's or map's members. */
  parts: readonly AvroType[] = [];
  /** The names of a record's fields. */
  names: readonly string[] = [];
  /** The annotation of a record, and those of its fields. */
  annotation: Annotation | undefined;
  annotations: readonly (Annotation | undefined)[] = [];
  /** The number of bytes in a fixed, or of symbols in an enum. */
  size = 0;
  /** The number of bytes in a null or a float, which need no check. It is -1 for all other types. */
  readonly width: number;
  readonly isUnion: boolean;
  #runs: Map<number, readonly FieldRun<AvroType>[]> | undefined;

  /** A type has a scalar if its values are cells. */
  constructor(
    public encoding: Encoding,
    public scalar?: Scalar,
  ) {
    this.width = WIDTHS[encoding] ?? -1;
    this.isUnion = encoding === 'union';
  }

  /** Returns the runs of a record's fields from `from` up to `to`. */
  runsOf(from: number, to: number): readonly FieldRun<AvroType>[] {
    const known = (this.#runs ??= new Map<number, readonly FieldRun<AvroType>[]>());
    const key = from * (this.parts.length + 1) + to;
    let runs = known.get(key);
    if (runs === undefined) {
      if (known.size >= FIELD_RANGES_MAX) known.clear();
      known.set(key, (runs = divideIntoRuns(this.parts.slice(from, to))));
    }
    return runs;
  }
}

export const NULL_TYPE = new AvroType('null', PRIMITIVES.null);

export function branchesOf(type: AvroType): readonly AvroType[] {
  return type.isUnion ? type.parts : [type];
}

type Definition = Readonly<Record<string, unknown>>;

function isPrimitive(name: string): name is keyof typeof PRIMITIVES {
  return Object.hasOwn(PRIMITIVES, name);
}

function isDefinition(value: unknown): value is Definition {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function requireName(name: unknown, of: string): string {
  if (typeof name === 'string' && name !== '' && name.length <= NAME_CHARACTERS_MAX) return name;
  throw new AvroError(`${of} needs a name of 1 to ${NAME_CHARACTERS_MAX} characters.`);
}

function annotationOf({ starglobe }: Definition): Annotation | undefined {
  return isDefinition(starglobe) ? readAnnotation(requireName(starglobe.name, 'an annotation'), starglobe) : undefined;
}

function requireList(definition: Definition, key: string, owner: string): unknown[] {
  const list = definition[key];
  if (!Array.isArray(list)) throw new AvroError(`"${owner}" has no list of "${key}".`);
  return list;
}

/** Avro forbids two fields of one name, but its writers let them pass. Each then gets a name of its own. */
function numberRepeats(names: readonly string[]): string[] {
  const totals = new Map<string, number>();
  for (const name of names) totals.set(name, (totals.get(name) ?? 0) + 1);
  const counts = new Map<string, number>();
  return names.map((name) => {
    if (totals.get(name) === 1) return name;
    const number = (counts.get(name) ?? 0) + 1;
    counts.set(name, number);
    return repeatedName(name, number);
  });
}

function fullName(name: string, namespace: string): string {
  return name.includes('.') || namespace === '' ? name.replace(/^\./, '') : `${namespace}.${name}`;
}

/** Parses the types of some schemas, which may refer to each other's types in any order. */
export class TypeRegistry {
  readonly defined = new Set<string>();
  readonly #named = new Map<string, AvroType>();

  /** The full names that are used, but not defined. */
  get lacking(): string[] {
    return [...this.#named.keys()].filter((name) => !this.defined.has(name));
  }

  /** Adds a schema, given as parsed JSON. */
  add(json: unknown, namespace = '', depth = 0): AvroType {
    if (depth > 2 * INPUT_LIMITS.nesting) throw new AvroError('its types nest too deeply.');
    if (typeof json === 'string') return this.#refer(requireName(json, 'a type'), namespace);
    if (Array.isArray(json)) return this.#compose('union', json, namespace, depth);
    if (!isDefinition(json)) throw new AvroError('a type is missing, or is neither a name, a list nor an object.');
    switch (json.type) {
      case 'record':
      case 'error':
      case 'enum':
      case 'fixed':
        return this.#define(json, namespace, depth);
      case 'array':
        return this.#compose('array', [json.items], namespace, depth);
      case 'map':
        return this.#compose('map', [json.values], namespace, depth);
    }
    const plain = this.add(json.type, namespace, depth + 1);
    const scalar = logicalScalar(json);
    return scalar ? new AvroType(json.type === 'bytes' ? 'decimal' : plain.encoding, scalar) : plain;
  }

  #refer(name: string, namespace: string): AvroType {
    if (isPrimitive(name)) return new AvroType(name, PRIMITIVES[name]);
    const full = fullName(name, namespace);
    return this.#typeNamed(!this.defined.has(full) && this.defined.has(name) ? name : full);
  }

  #typeNamed(name: string): AvroType {
    const type = this.#named.get(name) ?? new AvroType('record');
    this.#named.set(name, type);
    return type;
  }

  #compose(encoding: Encoding, parts: readonly unknown[], namespace: string, depth: number): AvroType {
    const type = new AvroType(encoding);
    type.parts = parts.map((part) => this.add(part, namespace, depth + 1));
    if (encoding === 'union' && type.parts.some((part) => part.isUnion))
      throw new AvroError('a union is a branch of another.');
    return type;
  }

  #define(definition: Definition, outer: string, depth: number): AvroType {
    const { type: kind, namespace, size } = definition;
    const own = fullName(requireName(definition.name, 'a type'), typeof namespace === 'string' ? namespace : outer);
    const name = requireName(own, 'a type');
    const type = this.#typeNamed(name);
    if (this.defined.has(name)) throw new AvroError(`"${name}" is defined twice.`);
    this.defined.add(name);
    if (kind === 'fixed') {
      if (typeof size !== 'number' || !Number.isInteger(size) || size < 0)
        throw new AvroError(`"${name}" has no size.`);
      return Object.assign(type, { encoding: kind, size, scalar: logicalScalar(definition, size) ?? binary(size) });
    }
    if (kind === 'enum') {
      const symbols = requireList(definition, 'symbols', name).map((one) => requireName(one, `a symbol of "${name}"`));
      return Object.assign(type, { encoding: kind, size: symbols.length, scalar: enumeration(symbols) });
    }
    const fields = requireList(definition, 'fields', name).map((field) => (isDefinition(field) ? field : {}));
    const annotations = fields.map(annotationOf);
    const names = numberRepeats(
      fields.map((field, i) => annotations[i]?.name ?? requireName(field.name, `a field of "${name}"`)),
    );
    if (new Set(names).size < names.length) throw new AvroError(`two fields of "${name}" have the same name.`);
    const inner = name.slice(0, Math.max(0, name.lastIndexOf('.')));
    const parts = fields.map((field) => this.add(field.type, inner, depth + 1));
    return Object.assign(type, { names, parts, annotations, annotation: annotationOf(definition) });
  }
}
