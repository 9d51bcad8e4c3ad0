import { Batch, shapeOf, type Field, type Label, type Origin, type Outline } from '#batch';
import type { Part } from '../reading/part.js';
import type { ReadOptions } from '../reading/read-options.js';

type Ignoring = Pick<ReadOptions, 'units' | 'frames'>;

function stripped(node: Outline, ignoring: Ignoring): Outline {
  return { ...node, ...blanksOf(ignoring), children: node.children?.map((child) => stripped(child, ignoring)) };
}

function strippedField(field: Field, ignoring: Ignoring): Field {
  return { ...field, ...blanksOf(ignoring), children: field.children.map((child) => strippedField(child, ignoring)) };
}

function blanksOf({ units, frames }: Ignoring): Partial<Label> {
  return { ...(units && { unit: undefined }), ...(frames && { frame: undefined, coordinateSystem: undefined }) };
}

function originIgnoring({ packets, indexes }: Origin, ignoring: Ignoring): Origin {
  const document: Origin['packets']['document'] = (chosen) => {
    const { options, bytes } = packets.document(chosen);
    return { options: { ...options, ...ignoring }, bytes };
  };
  return { packets: { ...packets, document }, indexes };
}

function ignoringIn({ units, frames }: ReadOptions): Ignoring | undefined {
  return (units ?? frames) && { ...(units && { units }), ...(frames && { frames }) };
}

/** The same items, without the units or frames that the options say to ignore. */
export function batchIgnoring(batch: Batch, options: ReadOptions): Batch {
  const ignoring = ignoringIn(options);
  if (!ignoring) return batch;
  const { cells, shapes, shapeIds, bases, locate, origin } = batch;
  const plain = shapes.map((shape) => shapeOf(stripped(shape.outline(), ignoring)));
  return new Batch(cells, plain, shapeIds, bases, locate, origin && originIgnoring(origin, ignoring));
}

/** The same for a part. Its documents keep their bytes, and take the options along. */
export function partIgnoring(part: Part, options: ReadOptions): Part {
  const ignoring = ignoringIn(options);
  if (!ignoring) return part;
  return {
    ...part,
    batch: batchIgnoring(part.batch, ignoring),
    fields: part.fields?.map((field) => strippedField(field, ignoring)),
    *documents(choice) {
      for (const document of part.documents(choice))
        yield { ...document, options: { ...document.options, ...ignoring } };
    },
  };
}
