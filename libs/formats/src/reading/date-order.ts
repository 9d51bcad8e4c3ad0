import { Batch, shapeOf, type DateOrder, type Field, type Label, type Outline, type Shape } from '#batch';
import { dateOrderOf, isAmbiguousDate } from '#sky';
import type { Parser } from './parser.js';
import type { ReadOptions } from './read-options.js';

export type DateOptions = Pick<ReadOptions, 'dates' | 'ambiguous-dates'>;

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

/** Puts an order of dates on the labels of items. */
class DateLabels {
  readonly #shapes = new WeakMap<Shape, Shape>();
  readonly #ambiguous: ReadonlySet<string>;

  constructor(
    readonly options: DateOptions,
    schema: readonly Field[] | undefined,
  ) {
    const numbers = new Set(options['ambiguous-dates']?.split(' ').map(Number));
    const columns = schema?.[0].children ?? [];
    this.#ambiguous = new Set(columns.filter((_, index) => numbers.has(index + 1)).map(({ name }) => name));
  }

  apply(batch: Batch): Batch {
    const shapes = batch.shapes.map((shape) => {
      const labelled = this.#shapes.get(shape) ?? shapeOf(this.#labelChildren(shape.outline()));
      this.#shapes.set(shape, labelled);
      return labelled;
    });
    return new Batch(batch.cells, shapes, batch.shapeIds, batch.bases, batch.locate);
  }

  #labelChildren(node: Outline): Outline {
    const children = node.children?.map((child) => ({ ...this.#labelChildren(child), ...this.#orderOf(child) }));
    return children ? { ...node, children } : node;
  }

  #orderOf({ kind, name }: Label): Pick<Label, 'dates'> {
    const dates = this.options.dates ?? (this.#ambiguous.has(name) ? 'unknown' : undefined);
    return kind === 'text' || dates === undefined ? {} : { dates };
  }
}

/** Wraps a parser, so that its items and documents carry the order of dates that was given or that it has found. */
export function withDateOrder(parser: Parser, options: ReadOptions): Parser {
  let labels: DateLabels | undefined;
  const findLabels = (): DateLabels | undefined => {
    const chosen = options.dates || options.framed ? options : parser.dates;
    if (chosen?.dates) return new DateLabels({ dates: chosen.dates }, undefined);
    if (!chosen?.['ambiguous-dates'] || !parser.schema) return undefined;
    return new DateLabels({ 'ambiguous-dates': chosen['ambiguous-dates'] }, parser.schema);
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
        if (labels) page.batch = labels.apply(page.toBatch());
      }
    },
    frame(items) {
      const document = parser.frame(items);
      return labels ? { ...document, options: { ...document.options, ...labels.options } } : document;
    },
  };
}
