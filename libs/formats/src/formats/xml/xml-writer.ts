import { textOf, toAtomic, type Batch, type Shape } from '#batch';
import { BoundedCache } from '#common';
import type { QualifiedName, ResultRoot } from '#plan';
import { isJsonNumber } from '../../text/json-text.js';
import { scanUntil } from '../../text/scans.js';
import {
  copyOrConvert,
  linesWriter,
  type RowProgram,
  type FormatWriter,
  type WriteValue,
} from '../../writing/writer.js';

const NAME_START = String.raw`A-Z_a-z\u{C0}-\u{D6}\u{D8}-\u{F6}\u{F8}-\u{2FF}\u{370}-\u{37D}\u{37F}-\u{1FFF}\u{200C}-\u{200D}\u{2070}-\u{218F}\u{2C00}-\u{2FEF}\u{3001}-\u{D7FF}\u{F900}-\u{FDCF}\u{FDF0}-\u{FFFD}\u{10000}-\u{EFFFF}`;
const NAME_REST = String.raw`\u{300}-\u{36F}0-9.\-\u{B7}\u{203F}\u{2040}`;
const NOT_IN_NAME = new RegExp(`^[^${NAME_START}]|[^${NAME_REST}${NAME_START}]`, 'gu');
export const NOT_IN_XML = /[^\t\n\r\u{20}-\u{D7FF}\u{E000}-\u{FFFD}\u{10000}-\u{10FFFF}]/gu;
const ENTITIES: Record<string, string | undefined> = { '<': '&lt;', '>': '&gt;', '&': '&amp;', '"': '&quot;' };
const scanPlain = scanUntil((byte) => byte < 0x20 || byte === 0xef || String.fromCharCode(byte) in ENTITIES);

/** Returns a prefix's namespace, or "" if it has none. The prefix "" stands for the default namespace. */
type Bindings = (prefix: string) => string;

/** Characters that XML can't hold at all become U+FFFD. */
function escape(text: string, special: RegExp): string {
  return text
    .replace(NOT_IN_XML, '\ufffd')
    .replace(special, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}

export function escapeText(text: string): string {
  return escape(text, /[<>&\r]/g);
}

/** Whether the bytes can be text or an attribute's value as they are. */
export function isPlainText(bytes: Buffer, start: number, end: number): boolean {
  return scanPlain(bytes, start, end) === end;
}

export function escapeAttribute(text: string): string {
  return escape(text, /[<>&"\t\n\r]/g);
}

/** A column such as `1RXS` becomes `_x0031_RXS`, as in SQL/XML. */
function written({ name, prefix }: QualifiedName): string {
  const local =
    name.replace(
      NOT_IN_NAME,
      (character) => `_x${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}_`,
    ) || '_';
  return prefix ? `${prefix}:${local}` : local;
}

/** Returns a start tag up to its attributes, with the declarations that it needs, and the attributes' names. */
function startTag(
  element: QualifiedName,
  attributes: readonly QualifiedName[],
  outer: Bindings,
): [tag: string, names: string[], inner: Bindings] {
  const used = new Map([[element.prefix ?? '', element.uri ?? '']]);
  const names = attributes.map(({ name, prefix, uri = '' }) => {
    if (!prefix || prefix === 'xml') return written({ name, prefix });
    // Copied attributes may come from documents that bind one prefix differently.
    while ((used.get(prefix) ?? uri) !== uri) prefix += '_';
    used.set(prefix, uri);
    return written({ name, prefix });
  });
  const declared = [...used].filter(([prefix, uri]) => outer(prefix) !== uri);
  const declarations = declared.map(([prefix, uri]) => ` xmlns${prefix && `:${prefix}`}="${escapeAttribute(uri)}"`);
  return [
    `<${written(element)}${declarations.join('')}`,
    names,
    declared.length === 0 ? outer : (prefix) => used.get(prefix) ?? outer(prefix),
  ];
}

function fillOf({ firstCell, type, label }: Shape): WriteValue {
  if (type === 'number') return copyOrConvert(firstCell, isJsonNumber, (text) => textOf(toAtomic(text, type)));
  return copyOrConvert(firstCell, isPlainText, label.kind === 'attribute' ? escapeAttribute : escapeText);
}

function compileElement({ label, children }: Shape, program: RowProgram, outer: Bindings): void {
  const attributes = children.filter((child) => child.label.kind === 'attribute');
  const content = children.filter((child) => child.label.kind !== 'attribute');
  const [tag, names, inner] = startTag(
    label,
    attributes.map((attribute) => attribute.label),
    outer,
  );
  program.text(tag);
  attributes.forEach((attribute, i) => {
    program.text(` ${names[i]}="`);
    program.value(fillOf(attribute));
    program.text('"');
  });
  if (content.length === 0) return program.text('/>');
  program.text('>');
  for (const child of content) {
    if (child.label.kind === 'text') program.value(fillOf(child));
    else compileElement(child, program, inner);
  }
  program.text(`</${written(label)}>`);
}

/** Returns whole VOEvents in their own text, unless one is XML 1.1 or needs its DOCTYPE. */
function originalElements(results: Batch): Buffer | undefined {
  if (results.length === 0 || results.packet(0)?.extension !== 'xml') return undefined;
  const texts = Array.from(results.bases.keys(), (row) => String(results.packet(row)?.bytes));
  if (texts.some((text) => text.includes('<!DOCTYPE') || /^<\?xml\s+version\s*=\s*["']1\.1/.test(text)))
    return undefined;
  return Buffer.from(texts.map((text) => `${text.replace(/^<\?xml\s.*?\?>/s, '').trim()}\n`).join(''));
}

const writers = new BoundedCache<FormatWriter>(100);

/** The writer has no state, so queries with the same root share it and its programs. */
export function xmlWriterFor(root: ResultRoot): FormatWriter {
  return writers.get(JSON.stringify(root), () => createXmlWriter(root));
}

function createXmlWriter(root: ResultRoot): FormatWriter {
  const [tag, names, bindings] = startTag(root, root.attributes, () => '');
  const attributes = root.attributes.map(({ value }, i) => ` ${names[i]}="${escapeAttribute(value)}"`);
  // Each result declares its own prefixes, so that it is whole in a server-sent event too.
  const inherited: Bindings = (prefix) => bindings(prefix) && '\0';
  const writeLines = linesWriter((shape, program) => compileElement(shape, program, inherited));
  return {
    head: Buffer.from(`<?xml version="1.0" encoding="UTF-8"?>\n${tag}${attributes.join('')}>\n`),
    write: (results) => (root.uri && !root.prefix ? undefined : originalElements(results)) ?? writeLines(results),
    close: () => [Buffer.from(`</${written(root)}>\n`)],
  };
}
