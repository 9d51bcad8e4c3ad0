import { SaxesParser } from 'saxes';
import { suggest } from '#common';
import { InputError, MEGABYTE } from '#formats';

const LIMITS = { characters: 32 * MEGABYTE, nesting: 120 };
const PLACEHOLDER = /@@|@([A-Za-z][\w.-]*)@/g;
const SCHEMA_INSTANCE = 'http://www.w3.org/2001/XMLSchema-instance';

/** An element of a parsed document. It is known by its local name, without a prefix. */
export class XmlElement {
  readonly children: XmlElement[] = [];
  readonly attributes = new Map<string, string>();
  text = '';
  /** The placeholders in its text and attributes that have no value. */
  readonly unfilled = new Set<string>();

  constructor(
    readonly name: string,
    readonly place: { readonly source: string; readonly line: number },
    /** The line on which the element's start tag ends. */
    readonly textLine = place.line,
  ) {}

  /** Lists the elements at a path of names below this element. */
  all(...[name, ...rest]: string[]): XmlElement[] {
    return name === undefined
      ? [this]
      : this.children.filter((child) => child.name === name).flatMap((child) => child.all(...rest));
  }

  optional(name: string): XmlElement | undefined {
    const [first, second] = this.all(name) as (XmlElement | undefined)[];
    return second ? second.fail(`<${this.name}> has one <${name}> at most.`) : first;
  }

  only(name: string): XmlElement {
    return this.optional(name) ?? this.fail(`<${this.name}> needs a <${name}>.`);
  }

  require(attribute: string): string {
    return this.attributes.get(attribute) ?? this.fail(`<${this.name}> needs the attribute "${attribute}".`);
  }

  /** Refuses other children and attributes than these. A list that is left out allows any. */
  allow(children?: readonly string[], attributes?: readonly string[]): this {
    const stray = [...this.attributes.keys()].find(
      (name) => name !== 'xsi:type' && attributes?.includes(name) === false,
    );
    if (stray !== undefined)
      this.fail(`<${this.name}> has no attribute "${stray}".${suggest(stray, attributes ?? [])}`);
    const child = this.children.find(({ name }) => children?.includes(name) === false);
    return child?.fail(`<${this.name}> can't hold <${child.name}>.${suggest(child.name, children ?? [])}`) ?? this;
  }

  /** Gives the element's text, and refuses any children and attributes. */
  plainText(): string {
    this.children.at(0)?.fail(`<${this.name}> holds text alone. Put it between <![CDATA[ and ]]>.`);
    return this.allow([], []).text;
  }

  /** Trims the element's text or an attribute's value. Refuses a placeholder without a value. */
  filled(text: string): string {
    const key = [...this.unfilled].find((own) => text.includes(`@${own}@`));
    return key === undefined
      ? text.trim()
      : this.fail(`the placeholder @${key}@ has no value. Give it with --set ${key}=VALUE, or write @@ for an @.`);
  }

  /** Refuses a placeholder without a value, here or below. */
  requireFilled(): void {
    for (const text of [...this.attributes.values(), this.text]) this.filled(text);
    for (const child of this.children) child.requireFilled();
  }

  fail(reason: string): never {
    throw new InputError(reason, this.place);
  }
}

/**
 * Parses a document. `values` fill the placeholders `@KEY@` in attributes and text after decoding, so what they add
 * stays text. `@PeerN-GSH@` is N, and `@@` is `@`. `keys` lists the placeholders that the document has.
 */
export function parseXml(
  text: string,
  source: string,
  values: ReadonlyMap<string, string>,
): { root: XmlElement; keys: ReadonlySet<string> } {
  const parser = new SaxesParser({ xmlns: true, position: true });
  const open = [new XmlElement('', { source, line: 1 })];
  const keys = new Set<string>();
  const fail = (reason: string): never => {
    throw new InputError(reason, { source, line: parser.line, column: parser.column });
  };
  const fill = (written: string): string =>
    written.replace(PLACEHOLDER, (whole, key?: string) => {
      if (key === undefined) return '@';
      const value = values.get(key) ?? /^Peer(.+)-GSH$/.exec(key)?.[1];
      keys.add(key);
      if (value === undefined) open[open.length - 1].unfilled.add(key);
      return value ?? whole;
    });
  if (text.length > LIMITS.characters) fail(`the file is larger than the limit of ${LIMITS.characters / MEGABYTE} MB.`);
  parser.on('error', ({ message }) => fail(`the XML is malformed: ${message.replace(/^\d+:\d+: /, '')}`));
  let line = 1;
  // The parser has read one character past the name, which may be a line's end.
  parser.on('opentagstart', () => (line = parser.line - (parser.column === 0 ? 1 : 0)));
  parser.on('opentag', ({ local, uri: namespace, attributes }) => {
    const element = new XmlElement(local, { source, line }, parser.line);
    open[open.length - 1].children.push(element);
    if (open.push(element) > LIMITS.nesting) fail(`elements nest more than ${LIMITS.nesting} levels deep.`);
    for (const { prefix, name, uri, local: own, value } of Object.values(attributes)) {
      const key = uri === SCHEMA_INSTANCE ? `xsi:${own}` : own;
      if (key !== 'xsi:type' && (prefix === '' ? name === 'xmlns' : uri !== namespace)) continue;
      if (element.attributes.has(key)) element.fail(`<${local}> has the attribute "${key}" twice.`);
      element.attributes.set(key, fill(value).trim());
    }
  });
  for (const event of ['text', 'cdata'] as const)
    parser.on(event, (more: string) => (open[open.length - 1].text += fill(more)));
  parser.on('closetag', () => open.pop());
  parser.write(text).close();
  return { root: open[0].children[0], keys };
}
