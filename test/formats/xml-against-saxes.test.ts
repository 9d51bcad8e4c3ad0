import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { SaxesParser } from 'saxes';
import { Templates } from '../../libs/formats/src/template.js';
import { chunkSizes, damaged, SEED } from './support/arbitraries.js';
import { read, treesOf, type Tree } from './support/read.js';
import { XML_DAMAGE, xmlDocument } from './support/xml-documents.js';

interface Element {
  readonly name: string;
  readonly attributes: [name: string, value: string][];
  content: (Element | string)[];
}

const nameOf = (uri = '', prefix = '', local: string) => `{${uri}}${prefix}:${local}`;
const isText = (node: Element | string) => typeof node === 'string';
const isBlank = (node: Element | string) => isText(node) && /^[ \t\r\n]*$/.test(node);

/** Undefined if the document is to be refused. */
function itemsBySaxes(bytes: Buffer): Element[] | undefined {
  const saxes = new SaxesParser({ xmlns: true });
  const open: Element[] = [{ name: '', attributes: [], content: [] }];
  const addText = (text: string) => {
    const { content } = open[open.length - 1];
    content.push(typeof content.at(-1) === 'string' ? `${content.pop()}${text}` : text);
  };
  saxes.on('text', addText);
  saxes.on('cdata', addText);
  saxes.on('opentag', ({ uri, prefix, local, attributes }) => {
    const element: Element = {
      name: nameOf(uri, prefix, local),
      attributes: Object.values(attributes)
        .filter(({ name }) => !/^xmlns(:|$)/.test(name))
        .map((attribute) => [nameOf(attribute.uri, attribute.prefix, attribute.local), attribute.value]),
      content: [],
    };
    open[open.length - 1].content.push(element);
    open.push(element);
  });
  saxes.on('closetag', () => {
    const element = open.pop() as Element;
    const isLeaf = element.content.every(isText);
    element.content = element.content.filter((node) => (isLeaf ? node !== '' : !isBlank(node)));
  });
  try {
    saxes.write(bytes.toString()).close();
  } catch {
    return undefined;
  }
  if (!isUtf8(bytes)) return undefined;
  const root = open[0].content.find((node) => !isText(node)) as Element;
  if (root.name.endsWith(':VOEvent')) return [root];
  const children = root.content.filter((node) => !isBlank(node));
  // Text outside any item is well-formed, but refused.
  return children.some(isText) ? undefined : (children as Element[]);
}

function toElement({ uri, prefix, name, children = [] }: Tree): Element {
  return {
    name: nameOf(uri, prefix, name),
    attributes: children
      .filter(({ kind }) => kind === 'attribute')
      .map((child) => [nameOf(child.uri, child.prefix, child.name), child.text as string]),
    content: children
      .filter(({ kind, text }) => kind !== 'attribute' && text !== '')
      .map((child) => child.text ?? toElement(child)),
  };
}

async function compareWithSaxes(documents: fc.Arbitrary<Buffer>, numRuns: number) {
  const slice = jest.spyOn(Templates.prototype, 'slice');
  const counts = { accepted: 0, refused: 0, sliced: 0 };
  await fc.assert(
    fc.asyncProperty(documents, chunkSizes, async (bytes, sizes) => {
      const expected = itemsBySaxes(bytes);
      const { batches, error } = await read('a.xml', bytes, { sizes });
      expect(error === undefined ? treesOf(batches).map(toElement) : undefined).toEqual(expected);
      counts[expected ? 'accepted' : 'refused']++;
    }),
    { seed: SEED, numRuns },
  );
  counts.sliced = slice.mock.results.filter(({ value }) => value >= 0).length;
  slice.mockRestore();
  return counts;
}

test('the reader finds the items that saxes alone finds, many of them by template', async () => {
  const { refused, sliced } = await compareWithSaxes(
    xmlDocument.map((text) => Buffer.from(text)),
    300,
  );
  expect(refused).toBe(0);
  expect(sliced).toBeGreaterThan(300);
});

test('the reader refuses a damaged document exactly when saxes does', async () => {
  const { accepted, refused, sliced } = await compareWithSaxes(damaged(xmlDocument, XML_DAMAGE), 600);
  expect(Math.min(accepted, refused)).toBeGreaterThan(50);
  expect(sliced).toBeGreaterThan(300);
});

test('no damage at any place of an item gets past its template', async () => {
  const item = `<a id="1" p='2'><b>3</b><c/></a>`;
  for (const damage of ['', ...XML_DAMAGE]) {
    for (let at = 0; at < item.length; at++) {
      const bytes = Buffer.from(`<r>${item}${item}${item.slice(0, at)}${damage}${item.slice(at + 1)}</r>`);
      const { batches, error } = await read('a.xml', bytes);
      expect(error === undefined ? treesOf(batches).map(toElement) : undefined).toEqual(itemsBySaxes(bytes));
    }
  }
});
