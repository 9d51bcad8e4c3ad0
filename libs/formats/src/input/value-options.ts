import { Batch, shapeOf, type Field, type PacketOrigin, type Outline } from '#batch';
import type { ParsedPart } from '../reading/part.js';
import type { ReadOptions } from '../reading/read-options.js';
import { maskSentinels } from './sentinels.js';

/** The options that change items after they are parsed. Documents keep their bytes, and carry these options along. */
type ValueOptions = Pick<ReadOptions, 'missing' | 'units' | 'frames'>;

function valueOptionsOf({ missing, units, frames }: ReadOptions): ValueOptions | undefined {
  const options = { ...(missing?.length && { missing }), ...(units && { units }), ...(frames && { frames }) };
  return Object.keys(options).length > 0 ? options : undefined;
}

/** Removes the units or frames that the options say to ignore from a node and all that are below it. */
function withoutIgnored<Node extends Outline | Field>(node: Node, options: ValueOptions): Node {
  return {
    ...node,
    ...(options.units && { unit: undefined }),
    ...(options.frames && { frame: undefined, coordinateSystem: undefined }),
    children: node.children?.map((child) => withoutIgnored(child, options)),
  };
}

function originWith({ packets, indexes }: PacketOrigin, added: ValueOptions): PacketOrigin {
  const document: PacketOrigin['packets']['document'] = (chosen) => {
    const { options, bytes } = packets.document(chosen);
    return { options: { ...options, ...added }, bytes };
  };
  return { packets: { ...packets, document }, indexes };
}

/** Returns the items with their sentinels missing, and without the units or frames that are to be ignored. */
export function withValueOptions(batch: Batch, readOptions: ReadOptions): Batch {
  const options = valueOptionsOf(readOptions);
  if (!options) return batch;
  const { cells, shapes, shapeIds, bases, locate } = options.missing ? maskSentinels(batch, options.missing) : batch;
  const ignores = options.units ?? options.frames;
  const changed = ignores ? shapes.map((shape) => shapeOf(withoutIgnored(shape.outline(), options))) : shapes;
  return new Batch(cells, changed, shapeIds, bases, locate, batch.origin && originWith(batch.origin, options));
}

export function partWithValueOptions(part: ParsedPart, readOptions: ReadOptions): ParsedPart {
  const options = valueOptionsOf(readOptions);
  if (!options) return part;
  const ignores = options.units ?? options.frames;
  return {
    ...part,
    batch: withValueOptions(part.batch, options),
    fields: ignores ? part.fields?.map((field) => withoutIgnored(field, options)) : part.fields,
    *documents(choice) {
      for (const document of part.documents(choice))
        yield { ...document, options: { ...document.options, ...options } };
    },
  };
}
