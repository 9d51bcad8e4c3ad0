import { SaxesParser } from 'saxes';
import { InputError } from '../../reading/input-error.js';

const LIMITS = { characters: 1_000_000, nesting: 200 };
/** The drafts of 1999 and 2000 had namespaces of their own. */
const XML_SCHEMA = /^http:\/\/www\.w3\.org\/(?:1999|2000\/10|2001)\/XMLSchema$/;

/** An element of an XML Schema document, by its local name. */
export class XsdNode {
  readonly children: XsdNode[] = [];
  /** The attributes that are in no namespace. */
  readonly attributes = new Map<string, string>();
  /** Whether its `type` or `base` is in XML Schema's own namespace. */
  namesBuiltIn = false;
  text = '';

  constructor(
    readonly tag: string,
    private readonly source: string,
    private readonly line: number,
  ) {}

  get name(): string {
    return this.attributes.get('name') ?? this.fail(`<${this.tag}> needs a name.`);
  }

  /** Returns the name in this attribute, without its prefix. */
  reference(attribute: string): string | undefined {
    return this.attributes.get(attribute)?.replace(/^.*:/, '');
  }

  /** Returns the children except for annotations, and refuses any whose tag is not supported. */
  content(...supported: string[]): XsdNode[] {
    const content = this.children.filter(({ tag }) => tag !== 'annotation');
    const stray = content.find(({ tag }) => !supported.includes(tag));
    return stray?.fail(`<${stray.tag}> in <${this.tag}> is not supported.`) ?? content;
  }

  /** Refuses these attributes, which would change the element's meaning. */
  without(...unsupported: string[]): this {
    const found = unsupported.find((name) => this.attributes.has(name));
    return found ? this.fail(`"${found}" on <${this.tag}> is not supported.`) : this;
  }

  is(attribute: string): boolean {
    return /^(?:true|1)$/.test(this.attributes.get(attribute) ?? '');
  }

  /** Returns the text of an element in the annotation's appinfo. */
  info(tag: string): string | undefined {
    const find = (from: readonly XsdNode[], name: string): XsdNode[] =>
      from.flatMap(({ children }) => children.filter((child) => child.tag === name));
    return ['annotation', 'appinfo', tag].reduce(find, [this]).at(0)?.text.trim() || undefined;
  }

  fail(reason: string): never {
    throw new InputError(reason, { source: this.source, line: this.line });
  }
}

/** Parses a document and returns its <schema>. Nothing is ever loaded from elsewhere. */
export function parseXsd(text: string, source: string): XsdNode {
  if (text.length > LIMITS.characters)
    throw new InputError(`the schema is longer than the limit of ${LIMITS.characters} characters.`, { source });
  const saxes = new SaxesParser({ xmlns: true });
  const open = [new XsdNode('', source, 1)];
  let line = 1;
  saxes.on('error', ({ message }) => {
    throw new InputError(`the XML is malformed: ${message.replace(/^\d+:\d+: /, '')}`, { source, line: saxes.line });
  });
  // saxes has read one character past the name, which may be a line's end.
  saxes.on('opentagstart', () => (line = saxes.line - (saxes.column === 0 ? 1 : 0)));
  saxes.on('opentag', ({ name, local, uri, attributes }) => {
    const node = new XsdNode(local, source, line);
    if (open.length === 1 && !(local === 'schema' && XML_SCHEMA.test(uri)))
      node.fail(`expected a DTD, or <schema> in the namespace http://www.w3.org/2001/XMLSchema, but found <${name}>.`);
    open[open.length - 1].children.push(node);
    if (open.push(node) > LIMITS.nesting) node.fail(`elements nest more than ${LIMITS.nesting} levels deep.`);
    for (const attribute of Object.values(attributes))
      if (attribute.uri === '') node.attributes.set(attribute.local, attribute.value.trim());
    const [, prefix = ''] = /^(.*):/.exec(node.attributes.get('type') ?? node.attributes.get('base') ?? '') ?? [];
    node.namesBuiltIn = XML_SCHEMA.test(saxes.resolve(prefix) ?? '');
  });
  for (const event of ['text', 'cdata'] as const)
    saxes.on(event, (more: string) => (open[open.length - 1].text += more));
  saxes.on('closetag', () => open.pop());
  saxes.write(text).close();
  return open[0].children[0];
}
