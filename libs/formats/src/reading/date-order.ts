import { Batch, shapeOf, type DateOrder, type Field, type Label, type Outline, type Shape } from '#batch';
import { oncePerObject } from '#common';
import { dateOrderOf, isAmbiguousDate } from '#sky';
import type { Parser } from './parser.js';
import type { DateOptions, ReadOptions } from './read-options.js';

/** Finds out from a table's first rows whether 01/03/2024 is in January or March. `names` has each cell's column. */
export function findDateOrder(names: readonly string[], rows: readonly (readonly string[])[]): DateOptions {
  const orders = new Set<DateOrder>();
  const ambiguous = new Set<string>();
  for (const cells of rows) {
    cells.forEach((cell, index) => {
      const order = dateOrderOf(cell);
      if (order) orders.add(order);
      if (order || isAmbiguousDate(cell)) ambiguous.add(names[index]);
    });
  }
  if (orders.size === 1) return { dates: [...orders][0] };
  const columns = [...new Set(names)].flatMap((name, index) => (ambiguous.has(name) ? [index + 1] : []));
  return columns.length > 0 ? { 'ambiguous-dates': columns.join(' ') } : {};
}

interface DateLabels {
  readonly options: DateOptions;
  /** Returns the shape with the order of dates on its labels. */
  readonly label: (shape: Shape) => Shape;
}

function dateLabels(options: DateOptions, columns: readonly Field[] = []): DateLabels {
  const numbers = new Set(options['ambiguous-dates']?.split(' ').map(Number));
  const ambiguous = new Set(columns.filter((_, index) => numbers.has(index + 1)).map(({ name }) => name));
  const orderOf = ({ kind, name }: Label): Pick<Label, 'dates'> => {
    const dates = options.dates ?? (ambiguous.has(name) ? 'unknown' : undefined);
    return kind === 'text' || dates === undefined ? {} : { dates };
  };
  const labelChildren = (node: Outline): Outline => {
    const children = node.children?.map((child) => ({ ...labelChildren(child), ...orderOf(child) }));
    return children ? { ...node, children } : node;
  };
  return { options, label: oncePerObject((shape: Shape) => shapeOf(labelChildren(shape.outline()))) };
}

/** Wraps a parser, so that its items and documents carry the order of dates that was given or that it has found. */
export function withDateOrder(parser: Parser, options: ReadOptions): Parser {
  let labels: DateLabels | undefined;
  const findLabels = (): DateLabels | undefined => {
    const chosen = options.dates || options.framed ? options : parser.dates;
    if (chosen?.dates) return dateLabels({ dates: chosen.dates });
    if (!chosen?.['ambiguous-dates'] || !parser.schema) return undefined;
    return dateLabels({ 'ambiguous-dates': chosen['ambiguous-dates'] }, parser.schema[0].children);
  };
  return {
    get schema() {
      return parser.schema;
    },
    get packetExtension() {
      return parser.packetExtension;
    },
    sizeOf: parser.sizeOf?.bind(parser),
    parse(page) {
      try {
        return parser.parse(page);
      } finally {
        labels ??= findLabels();
        if (labels) {
          const { cells, shapes, shapeIds, bases, locate } = page.toBatch();
          page.batch = new Batch(cells, shapes.map(labels.label), shapeIds, bases, locate);
        }
      }
    },
    frame(items) {
      const document = parser.frame(items);
      return labels ? { ...document, options: { ...document.options, ...labels.options } } : document;
    },
  };
}
