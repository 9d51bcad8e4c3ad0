import { ByteWriter } from '#batch';
import type { Wanted } from '../../reading/wanted.js';
import { fieldsInUse, oncePerChoice } from './elements.js';
import type { Envelope, Packet } from './packet.js';
import type { Skipper } from './skipper.js';
import { AvroType } from './types.js';

/** Describes how values of a type lose the fields that aren't wanted. */
interface Projection {
  /** The type of what is left. */
  readonly type: AvroType;
  /** The indexes of the parts that are left. */
  readonly kept: readonly number[];
  /** The projection of each part that is left, or undefined where that stays whole. */
  readonly inner: readonly (Projection | undefined)[];
}

function keeping(whole: AvroType, kept: readonly number[], inner: Projection['inner']): Projection {
  const type = new AvroType(whole.encoding);
  type.parts = kept.map((index, i) => inner[i]?.type ?? whole.parts[index]);
  type.names = kept.flatMap((index) => whole.names[index] ?? []);
  type.annotation = whole.annotation;
  type.annotations = kept.map((index) => whole.annotations[index]);
  return { type, kept, inner };
}

const projectionOfRecord = oncePerChoice((record, wanted): Projection => {
  const uses = fieldsInUse(record, wanted);
  const inner = uses.map((use) => projectionOf(record.parts[use.index], use.wanted, false));
  // An item of which nothing is wanted still needs its first field.
  const kept = uses.length > 0 ? uses.map(({ index }) => index) : [...record.parts.slice(0, 1).keys()];
  return keeping(record, kept, inner);
});

/** Returns undefined for a type that stays whole, as maps and arrays within arrays do. */
function projectionOf(type: AvroType, wanted: Wanted, isMember: boolean): Projection | undefined {
  if (!wanted.below) return undefined;
  if (type.encoding === 'record') return projectionOfRecord(type, wanted);
  if (!type.isUnion && (type.encoding !== 'array' || isMember)) return undefined;
  const inner = type.parts.map((part) => projectionOf(part, wanted, isMember || !type.isUnion));
  return inner.some(Boolean) ? keeping(type, [...type.parts.keys()], inner) : undefined;
}

/** Copies a record's bytes while the skipper checks them, except for those of the unwanted fields. */
class ProjectingCopier {
  static readonly #out = new ByteWriter();
  #from: number;

  constructor(private readonly skipper: Skipper) {
    this.#from = skipper.at;
    ProjectingCopier.#out.length = 0;
  }

  finish(): Buffer {
    this.#catchUp();
    return Buffer.from(ProjectingCopier.#out.view());
  }

  pass(type: AvroType, projection: Projection | undefined, depth: number): void {
    const { skipper } = this;
    if (!projection) return skipper.pass(type, depth);
    if (type.encoding === 'record') return this.#passRecord(type, projection, depth);
    if (type.isUnion) {
      const branch = skipper.branch(type);
      return this.pass(branch, projection.inner[type.parts.indexOf(branch)], depth);
    }
    for (let count; (count = skipper.blockCount()) > 0;) {
      skipper.enter(count, depth);
      for (; count > 0; count--) this.pass(type.parts[0], projection.inner[0], depth + 1);
    }
  }

  #passRecord(record: AvroType, { kept, inner }: Projection, depth: number): void {
    const { parts } = record;
    this.skipper.enter(parts.length, depth);
    let next = 0;
    for (let i = 0; i < kept.length; i++) {
      this.#omit(record, next, kept[i], depth + 1);
      this.pass(parts[kept[i]], inner[i], depth + 1);
      next = kept[i] + 1;
    }
    this.#omit(record, next, parts.length, depth + 1);
  }

  #omit(record: AvroType, from: number, to: number, depth: number): void {
    if (from === to) return;
    this.#catchUp();
    this.skipper.passFields(record, from, to, depth);
    this.#from = this.skipper.at;
  }

  #catchUp(): void {
    ProjectingCopier.#out.append(this.skipper.bytes, this.#from, this.skipper.at);
  }
}

/**
 * Checks the next record. With `only`, the packet may keep just those fields: the 60 kB of an alert shrink to a few
 * hundred bytes, so that one batch can hold thousands.
 */
export function takeRecord(skipper: Skipper, envelope: Envelope, only?: Wanted): Packet {
  const { root } = envelope.schema;
  const projection = only?.below && root.encoding === 'record' ? projectionOfRecord(root, only) : undefined;
  if (!projection) return { envelope, bytes: skipper.record(() => skipper.pass(root, 1)) };
  const copy = new ProjectingCopier(skipper);
  skipper.record(() => copy.pass(root, projection, 1));
  return { envelope, bytes: copy.finish(), projectedType: projection.type };
}
