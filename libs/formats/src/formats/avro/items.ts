import { Batch, BatchBuilder, TEXT_TOKENS, type ByteWriter, type Cells, type Locate, type Token } from '#batch';
import { EVERYTHING, NOTHING, wantedIn, type Wanted } from '../../reading/wanted.js';
import { encodeBundle } from './bundle.js';
import { Element, fieldsInUse, oncePerChoice } from './elements.js';
import { packingOf, WITH_PACKED_FLOATS } from './packed-floats.js';
import { asPublished, type Packet } from './packet.js';
import { PLACEHOLDERS_MAX, placeholdersOf } from './placeholders.js';
import { MISSING, type Scalar } from './scalars.js';
import { Skipper } from './skipper.js';
import { NULL_TYPE, type AvroType } from './types.js';

const placeholdersInUse = oncePerChoice(placeholdersOf);

/** Cells that stay in their records until they are asked for. `places` has a record and an offset for each. */
class AvroCells implements Cells {
  readonly isBinary = true;

  constructor(
    private readonly packets: readonly Packet[],
    private readonly places: Int32Array,
    private readonly scalars: readonly Scalar[],
  ) {}

  number(base: number, cell: number): number {
    const at = base + 2 * cell;
    return this.scalars[at >> 1].number(this.packets[this.places[at]].bytes, this.places[at + 1]);
  }

  text(base: number, cell: number): string {
    const at = base + 2 * cell;
    return this.scalars[at >> 1].text(this.packets[this.places[at]].bytes, this.places[at + 1]);
  }

  copy(base: number, cell: number, out: ByteWriter): void {
    out.text(this.text(base, cell));
  }
}

/** Builds items of the wanted fields of records, in the shapes that the same values have in JSON. */
class ItemBuilder {
  readonly builder = new BatchBuilder();
  readonly scalars: Scalar[] = [];
  #cursor = new Skipper(Buffer.alloc(0));
  #placeholdersLeft = 0;

  add({ envelope, bytes, projectedType: extractType }: Packet, wanted: Wanted): void {
    const root = extractType ?? envelope.schema.root;
    this.#cursor = new Skipper(bytes);
    this.#placeholdersLeft = PLACEHOLDERS_MAX;
    if (root.encoding === 'record') this.#item(root, wanted);
    else this.#node(Element.ofItem(root), root, EVERYTHING, true);
    this.builder.endItem();
  }

  /** An empty item would count as missing, so one of which nothing is wanted keeps its first field, without a value. */
  #item(record: AvroType, wanted: Wanted): void {
    this.builder.open(Element.ofItem(record).tokenOf(undefined));
    const spare = fieldsInUse(record, wanted).length === 0 ? fieldsInUse(record, EVERYTHING).at(0) : undefined;
    if (spare) this.#node(spare.element, NULL_TYPE, NOTHING);
    else this.#record(record, wanted, true);
    this.builder.close();
  }

  /** Adds a value's node. `isLast` means that nothing after the value is wanted, so its end needn't be found. */
  #node(element: Element, declared: AvroType, wanted: Wanted, isLast = false): void {
    const { builder } = this;
    const found = this.#cursor.branch(declared);
    // A null takes the shape of what it stands for, so that items share their shapes.
    const type = found.encoding === 'null' ? (declared.parts.find((part) => part.encoding !== 'null') ?? found) : found;
    const isList = found.encoding === 'array' && !element.isMember;
    const packing = isList && wanted === WITH_PACKED_FLOATS ? packingOf(found) : undefined;
    if (packing) return this.#packed(element.member, found, packing);
    if (type.encoding === 'array') return this.#array(element, type, type !== found, wanted);
    if (type.scalar && element.label.kind !== 'element')
      return this.#cell(element.tokenOf(type.scalar, declared), found);
    builder.open(element.tokenOf(type.scalar, declared));
    if (type.scalar) this.#cell(TEXT_TOKENS[type.scalar.type], found);
    else if (found.encoding === 'record') this.#record(found, wanted, isLast);
    else if (found.encoding === 'map') this.#map(found, wanted);
    else if (type.encoding === 'record') this.#placeholders(declared, wanted);
    builder.close();
  }

  #placeholders(absent: AvroType, wanted: Wanted): void {
    const { shapes, count } = placeholdersInUse(absent, wanted);
    if (count > this.#placeholdersLeft) return;
    this.#placeholdersLeft -= count;
    for (const shape of shapes) this.builder.placeholder(shape);
  }

  #packed(element: Element, array: AvroType, packing: Scalar): void {
    this.builder.open(element.tokenOf(packing));
    this.#cell(TEXT_TOKENS[packing.type], array, packing);
    this.builder.close();
  }

  #cell(token: Token, found: AvroType, scalar = found.scalar ?? MISSING): void {
    this.builder.range(token, this.builder.length, this.#cursor.at);
    this.scalars.push(scalar);
    this.#cursor.pass(found, 0);
  }

  #record(type: AvroType, wanted: Wanted, isLast: boolean): void {
    const { parts } = type;
    const cursor = this.#cursor;
    const uses = fieldsInUse(type, wanted);
    let next = 0;
    for (const use of uses) {
      cursor.passFields(type, next, use.index, 0);
      this.#node(use.element, parts[use.index], use.wanted, isLast && use === uses.at(-1));
      next = use.index + 1;
    }
    if (!isLast) cursor.passFields(type, next, parts.length, 0);
  }

  #map({ parts: [member] }: AvroType, ofMap: Wanted): void {
    const cursor = this.#cursor;
    for (let count; (count = cursor.blockCount()) > 0;) {
      for (; count > 0; count--) {
        const key = cursor.take().toString();
        const wanted = wantedIn(ofMap, key);
        if (wanted) this.#node(Element.named(key), member, wanted);
        else cursor.pass(member, 0);
      }
    }
  }

  /** Adds an array. A field's members are repeated children. An array that is a member or the item encloses them. */
  #array(element: Element, type: AvroType, isNull: boolean, wanted: Wanted): void {
    const { builder } = this;
    let count = isNull ? 0 : this.#cursor.blockCount();
    const isEnclosed = element.isMember || count === 0;
    if (isEnclosed) builder.open(element.arrayToken(type));
    if (count === 0) this.#placeholders(element.isMember ? type : type.parts[0], wanted);
    const { member } = element;
    const inside = element.isMember ? (wantedIn(wanted, member.label.name) ?? NOTHING) : wanted;
    for (; count > 0; count = this.#cursor.blockCount()) {
      // The limits are checked again, because a stored record may have been damaged since it was checked.
      this.#cursor.enter(count, 0);
      for (; count > 0; count--) this.#node(member, type.parts[0], inside);
    }
    if (isEnclosed) builder.close();
  }
}

export function batchOf(packets: readonly Packet[], wanted: Wanted, locate: Locate): Batch {
  const items = new ItemBuilder();
  for (const packet of packets) items.add(packet, wanted);
  const { shapes, shapeIds, bases } = items.builder.toBatch(locate);
  const cells = new AvroCells(packets, items.builder.ranges.values, items.scalars);
  const batch = new Batch(cells, shapes, shapeIds, bases, locate);
  if (packets.some(({ projectedType: extractType }) => extractType)) return batch;
  return batch.readFrom({
    lacksFields: wanted.below !== undefined,
    get: (row) => ({ bytes: asPublished(packets[row]), extension: 'avro' }),
    document: (rows) => ({ options: { format: 'avro' }, bytes: encodeBundle(rows.map((row) => packets[row])) }),
  });
}
