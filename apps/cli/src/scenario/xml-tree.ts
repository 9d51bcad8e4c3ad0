import { SaxesParser } from 'saxes';
import { InputError, MEGABYTE } from '#formats';

const LIMITS = { characters: 32 * MEGABYTE, nesting: 50 };

/** An element, by its local name. */
export class XmlElement {
  readonly children: XmlElement[] = [];
  text = '';

  constructor(
    readonly name: string,
    readonly attributes: ReadonlyMap<string, string>,
    readonly place: { readonly source: string; readonly line: number },
  ) {}

  /** The elements at a path of names. */
  all(...[name, ...rest]: string[]): XmlElement[] {
    return name === undefined
      ? [this]
      : this.children.filter((child) => child.name === name).flatMap((child) => child.all(...rest));
  }

  require(attribute: string): string {
    return this.attributes.get(attribute) ?? this.fail(`<${this.name}> needs the attribute "${attribute}".`);
  }

  fail(reason: string): never {
    throw new InputError(reason, this.place);
  }
}

/** `fill` is applied to each attribute value and text once it is decoded, so what it adds stays text. */
export function parseXml(text: string, source: string, fill: (text: string) => string): XmlElement {
  const parser = new SaxesParser({ xmlns: true, position: true });
  const open = [new XmlElement('', new Map(), { source, line: 1 })];
  const fail = (reason: string): never => {
    throw new InputError(reason, { source, line: parser.line, column: parser.column });
  };
  if (text.length > LIMITS.characters) fail(`the file is larger than the limit of ${LIMITS.characters / MEGABYTE} MB.`);
  parser.on('error', ({ message }) => fail(`the XML is malformed: ${message.replace(/^\d+:\d+: /, '')}`));
  parser.on('opentag', ({ local, attributes }) => {
    const own = Object.values(attributes).filter(({ prefix, name }) => prefix === '' && name !== 'xmlns');
    const element = new XmlElement(local, new Map(own.map(({ name, value }) => [name, fill(value).trim()])), {
      source,
      line: parser.line,
    });
    open[open.length - 1].children.push(element);
    if (open.push(element) > LIMITS.nesting) fail(`elements nest more than ${LIMITS.nesting} levels deep.`);
  });
  for (const event of ['text', 'cdata'] as const)
    parser.on(event, (more: string) => (open[open.length - 1].text += fill(more)));
  parser.on('closetag', () => open.pop());
  parser.write(text).close();
  return open[0].children[0];
}
