import { ByteWriter } from '#batch';
import type { Wanted } from '../../reading/wanted.js';
import { fieldsInUse, oncePerChoice } from './elements.js';
import type { Packet, Writing } from './packet.js';
import type { Skipper } from './skipper.js';
import { AvroType } from './types.js';

/** Describes how values of a type lose the fields that aren't wanted. */
interface Cut {
  /** The type of what is left. */
  readonly type: AvroType;
  /** The indexes of the parts that are left. */
  readonly kept: readonly number[];
  /** The projection of each part that is left, or undefined where that stays whole. */
  readonly inner: readonly (Cut | undefined)[];
}

function keeping(whole: AvroType, kept: readonly number[], inner: Cut['inner']): Cut {
  const type = new AvroType(whole.encoding);
  type.parts = kept.map((index, i) => inner[i]?.type ?? whole.parts[index]);
  type.names = kept.flatMap((index) => whole.names[index] ?? []);
  type.annotation = whole.annotation;
  type.annotations = kept.map((index) => whole.annotations[index]);
  return { type, kept, inner };
}

const cutOfRecord = oncePerChoice((record, wanted): Cut => {
  const uses = fieldsInUse(record, wanted);
  const inner = uses.map((use) => cutOf(record.parts[use.index], use.wanted, false));
  // An item of which nothing is wanted still needs its first field.
  const kept = uses.length > 0 ? uses.map(({ index }) => index) : [...record.parts.slice(0, 1).keys()];
  return keeping(record, kept, inner);
});

/** Returns undefined for a type that stays whole, as maps and arrays within arrays do. */
function cutOf(type: AvroType, wanted: Wanted, isMember: boolean): Cut | undefined {
  if (!wanted.below) return undefined;
  if (type.encoding === 'record') return cutOfRecord(type, wanted);
  if (!type.isUnion && (type.encoding !== 'array' || isMember)) return undefined;
  const inner = type.parts.map((part) => cutOf(part, wanted, isMember || !type.isUnion));
  return inner.some(Boolean) ? keeping(type, [...type.parts.keys()], inner) : undefined;
}

/** Copies a record's bytes while the skipper checks them, except for those of the unwanted fields. */
class Copy {
  static readonly #out = new ByteWriter();
  #from: number;

  constructor(private readonly skipper: Skipper) {
    this.#from = skipper.at;
    Copy.#out.length = 0;
  }

  finish(): Buffer {
    this.#catchUp();
    return Buffer.from(Copy.#out.view());
  }

  pass(type: AvroType, cut: Cut | undefined, depth: number): void {
    const { skipper } = this;
    if (!cut) return skipper.pass(type, depth);
    if (type.encoding === 'record') return this.#passRecord(type, cut, depth);
    if (type.isUnion) {
      const branch = skipper.branch(type);
      return this.pass(branch, cut.inner[type.parts.indexOf(branch)], depth);
    }
    for (let count; (count = skipper.blockCount()) > 0;) {
      skipper.enter(count, depth);
      for (; count > 0; count--) this.pass(type.parts[0], cut.inner[0], depth + 1);
    }
  }

  #passRecord(record: AvroType, { kept, inner }: Cut, depth: number): void {
    const { parts } = record;
    this.skipper.enter(parts.length, depth);
    let next = 0;
    for (let i = 0; i < kept.length; i++) {
      this.#cutOut(record, next, kept[i], depth + 1);
      this.pass(parts[kept[i]], inner[i], depth + 1);
      next = kept[i] + 1;
    }
    this.#cutOut(record, next, parts.length, depth + 1);
  }

  #cutOut(record: AvroType, from: number, to: number, depth: number): void {
    if (from === to) return;
    this.#catchUp();
    this.skipper.passFields(record, from, to, depth);
    this.#from = this.skipper.at;
  }

  #catchUp(): void {
    Copy.#out.append(this.skipper.bytes, this.#from, this.skipper.at);
  }
}

/**
 * Checks the next record. With `only`, the packet may keep just those fields: the 60 kB of an alert shrink to a few
 * hundred bytes, so that one batch can hold thousands.
 */
export function takeRecord(skipper: Skipper, writing: Writing, only?: Wanted): Packet {
  const { root } = writing.schema;
  const cut = only?.below && root.encoding === 'record' ? cutOfRecord(root, only) : undefined;
  if (!cut) return { writing, bytes: skipper.record(() => skipper.pass(root, 1)) };
  const copy = new Copy(skipper);
  skipper.record(() => copy.pass(root, cut, 1));
  return { writing, bytes: copy.finish(), extractType: cut.type };
}
