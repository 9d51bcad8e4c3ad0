import { UNNAMED_ITEM, type Label } from '#batch';
import { TEXT_FIELD } from '#plan';
import { framing } from '../../coordinates/coordinate-system.js';
import { branchesOf, type AvroType } from './types.js';

export const UNNAMED: Label = { kind: 'element', name: UNNAMED_ITEM };

export function labelOfItem({ annotation }: AvroType): Label {
  return annotation ? { kind: 'element', name: annotation.name, xmlRoot: annotation.xmlRoot } : UNNAMED;
}

/** Returns the label of a record's field. Only a typed stream's single values can be attributes or text. */
export function labelOfField({ names, annotations, parts }: AvroType, index: number): Label {
  const name = names[index];
  const annotation = annotations[index];
  const type = parts[index];
  if (!annotation) return { kind: 'element', name };
  const { unit, ucd, coordinateSystem, timeSystem, xtype, dates } = annotation;
  const isSingle = branchesOf(type).every(({ scalar }) => scalar);
  if (isSingle && name === TEXT_FIELD) return { kind: 'text', name: '' };
  const isAttribute = isSingle && name.startsWith('@');
  return {
    kind: isAttribute ? 'attribute' : 'element',
    name: isAttribute ? name.slice(1) : name,
    unit,
    ucd,
    timeSystem,
    xtype,
    dates,
    ...framing(annotation, coordinateSystem),
  };
}
