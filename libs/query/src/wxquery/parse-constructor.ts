import { EMPTY, type Expr, type QueryLocation, type QualifiedName } from '#plan';
import type { ParseContext } from './parse-context.js';
import { decodeReferences } from './scanner.js';

const COMPUTED = /(?:element|attribute)\s+[\p{L}_][\p{L}\p{N}_.:-]*\s*\{/uy;
const XML_NAMESPACE = 'http://www.w3.org/XML/1998/namespace';

/** Text written in a constructor is untyped, like the text of an XML file. */
function literalText(text: string): Expr {
  return { kind: 'call', name: 'xs:untypedAtomic', operands: [{ kind: 'literal', value: text }] };
}

/** Gives the text of a part that `literalText` has made. */
export function textOfLiteral(part: Expr): string | undefined {
  const operand = part.kind === 'call' && part.name === 'xs:untypedAtomic' ? part.operands[0] : undefined;
  return operand?.kind === 'literal' ? String(operand.value) : undefined;
}

function constructedName(
  context: ParseContext,
  written: string,
  kind: 'element' | 'attribute',
  at: QueryLocation,
): QualifiedName {
  const name = context.resolve(written);
  if (name.prefix === undefined)
    return kind === 'element' ? { ...name, uri: context.namespaces.get('') || undefined } : name;
  if (name.prefix === 'xml') return { ...name, uri: XML_NAMESPACE };
  if (name.uri) return name;
  const declaration = `declare namespace ${name.prefix} = "...";`;
  return context.scanner.fail(`The prefix "${name.prefix}" is not declared. Start the query with: ${declaration}`, at);
}

/** Parses an expression in braces, whose opening brace has been taken. */
function parseEnclosed(context: ParseContext): Expr {
  const inner = context.scanner.sees('}') ? EMPTY : context.list();
  context.scanner.expect('}');
  return inner;
}

function unescapeText(raw: string): string {
  return decodeReferences(raw.replaceAll('{{', '{').replaceAll('}}', '}'));
}

function parseAttributeValue(context: ParseContext): Expr[] {
  const { scanner } = context;
  const at = scanner.place();
  const quote = scanner.take(/["']/y) ?? scanner.expected('a value in quotes');
  const run = new RegExp(`(?:[^${quote}{}<]|${quote}{2}|\\{\\{|\\}\\})+`, 'y');
  const parts: Expr[] = [];
  for (;;) {
    const raw = scanner.takeRaw(run);
    if (raw) parts.push(literalText(unescapeText(raw.replaceAll(quote.repeat(2), quote).replace(/[\t\n]/g, ' '))));
    if (scanner.takeRaw(quote)) return parts;
    if (!scanner.takeRaw('{')) scanner.fail('This attribute value is never closed.', at);
    parts.push(parseEnclosed(context));
  }
}

function parseAttributes(context: ParseContext): Expr[] {
  const { scanner } = context;
  const written = new Map<string, { content: Expr[]; at: QueryLocation }>();
  while (scanner.peekName()) {
    const at = scanner.place();
    const name = scanner.name('an attribute');
    if (written.has(name)) scanner.fail(`The attribute "${name}" is given twice.`, at);
    scanner.expect('=');
    if (/^xmlns(:|$)/.test(name))
      context.namespaces.set(name.slice('xmlns:'.length), scanner.string('a namespace in quotes'));
    else written.set(name, { content: parseAttributeValue(context), at });
  }
  return [...written].map(([name, { content, at }]) => ({
    kind: 'attribute',
    name: constructedName(context, name, 'attribute', at),
    content,
  }));
}

function parseContent(context: ParseContext, tag: string, at: QueryLocation): Expr[] {
  const { scanner } = context;
  const content: Expr[] = [];
  for (;;) {
    const raw = scanner.takeRaw(/(?:[^{}<]|\{\{|\}\})+/y);
    // White space alone between tags and braces only lays the query out.
    if (raw?.trim()) content.push(literalText(unescapeText(raw)));
    const here = scanner.placeOf(scanner.offset);
    if (scanner.takeRaw('</')) {
      if (scanner.name("the element's name") !== tag)
        scanner.fail(`Expected </${tag}>, to close the element of line ${at.line}.`, here);
      scanner.expect('>');
      return content;
    }
    const section = scanner.takeRaw(/<!\[CDATA\[.*?\]\]>/sy);
    if (section) content.push(literalText(section.slice('<![CDATA['.length, -']]>'.length)));
    else if (scanner.takeRaw('{')) content.push(parseEnclosed(context));
    else if (scanner.takeRaw(/<!--.*?-->/sy)) continue;
    else if (scanner.sees('<')) content.push(context.nested(() => parseElement(context)));
    else if (scanner.atEnd()) scanner.fail(`<${tag}> is never closed.`, at);
    else scanner.fail(`Expected </${tag}>, but found "}". As text, write it twice.`);
  }
}

function parseElement(context: ParseContext): Expr {
  const { scanner } = context;
  const at = scanner.place();
  scanner.expect('<');
  const tag = scanner.name("the element's name");
  const attributes = parseAttributes(context);
  const name = constructedName(context, tag, 'element', at);
  if (scanner.take('/>')) return { kind: 'element', name, content: attributes };
  scanner.expect('>');
  return { kind: 'element', name, content: [...attributes, ...parseContent(context, tag, at)] };
}

/** Parses `<name ...>`, `element name {...}` or `attribute name {...}`, if one of them comes next. */
export function parseConstructor(context: ParseContext): Expr | undefined {
  const { scanner } = context;
  if (scanner.sees(/<[\p{L}_]/uy)) return context.nested(() => parseElement(context));
  if (!scanner.sees(COMPUTED)) return undefined;
  const kind = scanner.name('a keyword') === 'element' ? 'element' : 'attribute';
  const at = scanner.place();
  const written = scanner.name('a name');
  if (kind === 'attribute' && written === 'xmlns') scanner.fail('An attribute can\'t be named "xmlns".', at);
  scanner.expect('{');
  return { kind, name: constructedName(context, written, kind, at), content: [parseEnclosed(context)] };
}
