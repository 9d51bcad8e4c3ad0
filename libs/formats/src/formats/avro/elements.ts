import { Token, type Label } from '#batch';
import { wantedIn, type Wanted } from '../../reading/wanted.js';
import { labelOfField, labelOfItem, UNNAMED } from './labels.js';
import { columnTypeOfUnion } from './placeholders.js';
import type { Scalar } from './scalars.js';
import type { AvroType } from './types.js';

const KEYS_MAX = 10_000;

/** Whether the type is a union of more than one type beside null. */
function hasSeveralBranches({ isUnion, parts }: AvroType): boolean {
  return isUnion && (parts.length > 2 || (parts[0]?.encoding !== 'null' && parts[1]?.encoding !== 'null'));
}

function typeLabel(declared?: string, columnType?: string): Partial<Label> {
  return { ...(declared && { declared }), ...(columnType && { columnType }) };
}

/** A place in a schema where a value becomes a node. It caches the tokens that such nodes need. */
export class Element {
  static readonly #keys = new Map<string, Element>();
  static readonly #items = new WeakMap<AvroType, Element>();
  readonly #tokens = new Map<string | undefined, Token>();
  readonly #arrayTokens = new WeakMap<AvroType, Token>();
  #member: Element | undefined;

  /** `isMember` means that it holds one value, as the item and an array's members do, and is never repeated. */
  constructor(
    readonly label: Label,
    readonly isMember = false,
  ) {}

  /** Returns the element for a map's key. */
  static named(name: string): Element {
    if (Element.#keys.size >= KEYS_MAX) Element.#keys.clear();
    const element = Element.#keys.get(name) ?? new Element({ kind: 'element', name });
    Element.#keys.set(name, element);
    return element;
  }

  static ofItem(root: AvroType): Element {
    let element = Element.#items.get(root);
    if (element === undefined) Element.#items.set(root, (element = new Element(labelOfItem(root), true)));
    return element;
  }

  /** The element for the members of an array in this place. */
  get member(): Element {
    return (this.#member ??= new Element({ ...(this.isMember ? UNNAMED : this.label), listed: true }, true));
  }

  /** Returns the token of an array's own node. An empty list has the type that its members would have. */
  arrayToken({ parts: [member] }: AvroType): Token {
    let token = this.#arrayTokens.get(member);
    if (token === undefined) {
      const types = member.isUnion ? member.parts.filter(({ encoding }) => encoding !== 'null') : [member];
      const declared = this.isMember || types.length !== 1 ? undefined : types[0].scalar?.declared;
      const columnType = this.isMember || declared ? undefined : columnTypeOfUnion(member);
      token = new Token({ ...this.label, array: true, ...typeLabel(declared, columnType) });
      this.#arrayTokens.set(member, token);
    }
    return token;
  }

  /** Returns the token of a value's node. `place` is the declared type, which may be a union around the scalar's. */
  tokenOf(scalar: Scalar | undefined, place?: AvroType): Token {
    const declared = scalar?.declared;
    const columnType = scalar && place && hasSeveralBranches(place) ? columnTypeOfUnion(place) : undefined;
    const key = columnType ? `${declared} ${columnType}` : declared;
    let token = this.#tokens.get(key);
    if (token === undefined) {
      const type = this.label.kind === 'element' ? undefined : scalar?.type;
      token = new Token({ ...this.label, ...typeLabel(declared, columnType), ...(type && { type }) });
      this.#tokens.set(key, token);
    }
    return token;
  }
}

type Uses = readonly { readonly index: number; readonly element: Element; readonly wanted: Wanted }[];

/** Caches a function's result for each record type and choice of its fields. */
export function oncePerChoice<Value extends object>(
  make: (record: AvroType, wanted: Wanted) => Value,
): (record: AvroType, wanted: Wanted) => Value {
  const byWanted = new WeakMap<Wanted, WeakMap<AvroType, Value>>();
  return (record, wanted) => {
    let byType = byWanted.get(wanted);
    if (byType === undefined) byWanted.set(wanted, (byType = new WeakMap()));
    let value = byType.get(record);
    if (value === undefined) byType.set(record, (value = make(record, wanted)));
    return value;
  };
}

export const fieldsInUse = oncePerChoice((record, ofRecord): Uses =>
  record.names.flatMap((name, index) => {
    const wanted = wantedIn(ofRecord, name);
    return wanted ? [{ index, element: new Element(labelOfField(record, index)), wanted }] : [];
  }),
);
