import { isUtf8 } from 'node:buffer';
import { SaxesParser } from 'saxes';
import type { Tree } from './read.js';

interface Element {
  readonly name: string;
  readonly attributes: [name: string, value: string][];
  content: (Element | string)[];
}

const nameOf = (uri = '', prefix = '', local: string) => `{${uri}}${prefix}:${local}`;
const isText = (node: Element | string) => typeof node === 'string';
const isBlank = (node: Element | string) => isText(node) && /^[ \t\r\n]*$/.test(node);

/** Returns the items that saxes alone finds, or undefined if the document is to be refused. */
export function itemsBySaxes(bytes: Buffer): Element[] | undefined {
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

export function toElement({ uri, prefix, name, children = [] }: Tree): Element {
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
