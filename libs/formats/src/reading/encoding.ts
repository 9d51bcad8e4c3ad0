import { isAscii } from 'node:buffer';
import { InputError } from './input-error.js';

const XML_ENCODING = /^(<\?xml\s[^>]*?\bencoding\s*=\s*["'])([^"'>]*)/;
const DECLARATION_BYTES_MAX = 1024;

/** Returns the encoding that a label such as latin1 stands for, if TextDecoder knows it. */
export function encodingOf(label: string): string | undefined {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

function findXmlEncoding(bytes: Buffer): { at: number; label: string } | undefined {
  const [, before, label] = XML_ENCODING.exec(bytes.toString('latin1', 0, DECLARATION_BYTES_MAX)) ?? [];
  return label === undefined ? undefined : { at: before.length, label };
}

/** Returns the encoding that an XML declaration at the start of these bytes states. */
export function declaredEncoding(opening: Buffer, source: string): string | undefined {
  const label = findXmlEncoding(opening)?.label;
  if (label === undefined) return undefined;
  const encoding = encodingOf(label);
  if (encoding === undefined) {
    const reason = `the declaration has the unknown encoding "${label}". Give another with the option encoding.`;
    throw new InputError(reason, { source, line: 1 });
  }
  // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
  return encoding.startsWith('utf-16') ? undefined : label;
}

/** Converts text to UTF-8. Bytes that are invalid in the encoding become a NUL, which the reader then refuses. */
export async function* asUtf8(chunks: AsyncIterable<Buffer>, label: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(label);
  const bytesOf = (text: string): Buffer => Buffer.from(text.replace(/[\ufffd\ufffe]/g, '\0'));
  for await (const chunk of chunks) yield bytesOf(decoder.decode(chunk, { stream: true }));
  yield bytesOf(decoder.decode());
}

/** Makes the declaration of a converted XML document say UTF-8, unless the document reads the same either way. */
export function declaringUtf8(document: Buffer): Buffer {
  const found = findXmlEncoding(document);
  const encoding = found && encodingOf(found.label);
  if (!found || encoding === 'utf-8' || (encoding?.startsWith('utf-16') === false && isAscii(document)))
    return document;
  const { at, label } = found;
  return Buffer.concat([document.subarray(0, at), Buffer.from('UTF-8'), document.subarray(at + label.length)]);
}
