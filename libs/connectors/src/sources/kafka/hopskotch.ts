import type { Message } from '#kafka';

/* Hopskotch's messages follow the conventions of SCiMMA's hop-client. */

/** The envelope's own text, before and after its content, lies within this many bytes of the message's ends. */
const EDGE_BYTES = 256;
const [QUOTE] = Buffer.from('"');
const NAME_START_BYTES = 4;
const NAME_STARTS = ['"format"', '"content"'].map((name) => Buffer.from(name).readInt32BE());
const FORMAT = String.raw`"format"\s*:\s*"[\w.-]+"`;
const OPENING = new RegExp(String.raw`^\s*\{\s*(?:${FORMAT}\s*,\s*)?"content"\s*:`);
const CLOSING = new RegExp(String.raw`(?:,\s*${FORMAT}\s*)?\}\s*$`);
/** These formats mark an envelope on any broker. Hopskotch's plugins add others, whose names anyone might use. */
const OWN_FORMATS = ['voevent', 'circular', 'gcntextnotice', 'blob'];
/** Matches the start of XML, of a JSON object, or of a GCN notice. */
const DOCUMENT_OPENING = /^\s*(?:<|\{|TITLE:\s+GCN\b.*\r?\nNOTICE_DATE:)/;

export function hopskotchObjection({ headers }: Message): string | undefined {
  if (headers._test !== undefined) return 'its sender has marked it as a test.';
  return String(headers._format) === 'external' ? "it only points to a message in Hopskotch's archive." : undefined;
}

/** Checks only the start of the first member's name, so that hardly any other message is decoded to a string. */
function mayBeEnvelope({ bytes, start, end }: Message): boolean {
  const last = Math.min(end, start + EDGE_BYTES) - NAME_START_BYTES;
  let at = start;
  while (at < last && bytes[at] !== QUOTE) at++;
  return at < last && NAME_STARTS.includes(bytes.readInt32BE(at));
}

function parseEnvelope(value: Buffer): { format: string; content: unknown } | undefined {
  try {
    const { format, content, ...others } = JSON.parse(value.toString()) as Record<string, unknown>;
    return typeof format === 'string' && Object.keys(others).length === 0 ? { format, content } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Unwraps a message of the form {"format": ..., "content": ...}, which senders without a `_format` header use. Returns
 * the content if that is an object, or a document in a string. Any other message gives undefined, and is read as it is.
 */
export function hopskotchContent(message: Message, isFromHopskotch: boolean): Buffer | undefined {
  const { bytes, start, end } = message;
  if (!mayBeEnvelope(message)) return undefined;
  const opening = OPENING.exec(bytes.toString('latin1', start, Math.min(end, start + EDGE_BYTES)));
  if (!opening || message.headers._format !== undefined) return undefined;
  const envelope = parseEnvelope(bytes.subarray(start, end));
  if (!envelope || !(isFromHopskotch || OWN_FORMATS.includes(envelope.format.toLowerCase()))) return undefined;
  const { content } = envelope;
  if (typeof content === 'string') return DOCUMENT_OPENING.test(content) ? Buffer.from(content) : undefined;
  if (typeof content !== 'object' || content === null || Array.isArray(content)) return undefined;
  // The content keeps its own text, since JSON.parse rounds long ids.
  const closing = CLOSING.exec(bytes.toString('latin1', Math.max(start, end - EDGE_BYTES), end));
  return closing ? bytes.subarray(start + opening[0].length, end - closing[0].length) : undefined;
}
