import { Token, UNNAMED_ITEM, type Label } from '#batch';
import { NOTHING, wantedIn, type Wanted } from '../wanted.js';
import type { Scalar } from './scalars.js';
import type { AvroType } from './types.js';

const KEYS_MAX = 10_000;

/** A place where a value becomes an element, with the tokens that it may need. */
export class Element {
  static readonly #keys = new Map<string, Element>();
  readonly #tokens = new Map<string | undefined, Token>();
  #arrayToken: Token | undefined;
  #member: Element | undefined;

  /** `isMember`: it holds one value, as the item and an array's members do, and can't be repeated for an array. */
  constructor(
    readonly name: string,
    readonly isMember = false,
    private readonly listed?: true,
  ) {}

  /** For a map's key. */
  static named(name: string): Element {
    if (Element.#keys.size >= KEYS_MAX) Element.#keys.clear();
    const element = Element.#keys.get(name) ?? new Element(name);
    Element.#keys.set(name, element);
    return element;
  }

  /** For the members of an array in this place. */
  get member(): Element {
    return (this.#member ??= new Element(this.isMember ? UNNAMED_ITEM : this.name, true, true));
  }

  get arrayToken(): Token {
    return (this.#arrayToken ??= this.#token({ array: true }));
  }

  tokenOf(scalar: Scalar | undefined): Token {
    const declared = scalar?.declared;
    let token = this.#tokens.get(declared);
    if (token === undefined) this.#tokens.set(declared, (token = this.#token(declared ? { declared } : {})));
    return token;
  }

  #token(rest: Partial<Label>): Token {
    const { name, listed } = this;
    return new Token({ kind: 'element', name, ...(listed && { listed }), ...rest });
  }
}

export const ITEM = new Element(UNNAMED_ITEM, true);

type Uses = readonly { readonly index: number; readonly element: Element; readonly wanted: Wanted }[];

const usesByWanted = new WeakMap<Wanted, WeakMap<AvroType, Uses>>();

function findUses({ names }: AvroType, ofRecord: Wanted): Uses {
  return names.flatMap((name, index) => {
    const wanted = wantedIn(ofRecord, name);
    return wanted ? [{ index, element: new Element(name), wanted }] : [];
  });
}

/** An item keeps its first field if it has no other, since an empty one counts as missing. */
export function fieldsInUse(record: AvroType, wanted: Wanted, isItem: boolean): Uses {
  let byType = usesByWanted.get(wanted);
  if (byType === undefined) usesByWanted.set(wanted, (byType = new WeakMap()));
  let uses = byType.get(record);
  if (uses === undefined) byType.set(record, (uses = findUses(record, wanted)));
  if (uses.length > 0 || !isItem) return uses;
  return record.names.slice(0, 1).map((name) => ({ index: 0, element: Element.named(name), wanted: NOTHING }));
}
