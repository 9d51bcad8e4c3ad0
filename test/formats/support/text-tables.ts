import { contentTypeOf, decodeDocument, optionsOfContentType, type ReadOptions } from '#formats';
import { read, treesOf, type Tree } from './read.js';

function cellsOf({ children = [] }: Tree): string[] {
  return children.map((column) => column.children?.[0].text ?? '');
}

/**
 * A table's columns and the text of its cells. It also checks that small chunks, CR LF and a byte order mark change
 * nothing, and that a hub finds the same items in the documents that are stored and in those that are published.
 */
export async function tableOf(content: string, options?: ReadOptions) {
  const { batches, parts, notes, error } = await read('a.txt', content, { options });
  const trees = treesOf(batches);
  const saved = await read('a.txt', `\ufeff${content.replaceAll('\n', '\r\n')}`, { options, sizes: [7] });
  expect({ trees: treesOf(saved.batches), notes: saved.notes, error: saved.error }).toEqual({ trees, notes, error });
  const documents = parts.flatMap((part) => [...part.documents({ itemsMax: 2 })]);
  expect(treesOf(documents.map((document) => decodeDocument(document, 'stored')))).toEqual(trees);
  const requests = await Promise.all(
    documents.map((own) => read('body', own.bytes, { options: optionsOfContentType(contentTypeOf(own.options), '') })),
  );
  expect(treesOf(requests.flatMap((request) => request.batches))).toEqual(trees);
  return { columns: parts.at(-1)?.schema?.[0].children ?? [], rows: trees.map(cellsOf), notes, error };
}

/** The names and then the rows of a table that must have no fault, each with "|" between its cells. */
export async function linesOf(content: string, options?: ReadOptions): Promise<string[]> {
  const { columns, rows, error } = await tableOf(content, options);
  expect(error).toBeUndefined();
  const names = columns.map(({ name, unit }) => (unit ? `${name} [${unit}]` : name));
  return [names, ...rows].map((cells) => cells.join('|'));
}
