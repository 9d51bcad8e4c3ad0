import type { KafkaSource } from '#control';
import { KeyedAvro, readMessages, type MessageSettings, type ParsedPart } from '#formats';
import type { Message } from '#kafka';
import { isGcnNotice, jsonOfGcnNotice } from './gcn-notice.js';
import { hopskotchContent } from './hopskotch.js';
import { PRESETS } from './presets.js';

/** Where a document is in some bytes. */
type ByteRange = Pick<Message, 'bytes' | 'start' | 'end'>;

interface Rejected {
  readonly message: Message;
  readonly reason: string;
}

function spanOf(bytes: Buffer): ByteRange {
  return { bytes, start: 0, end: bytes.length };
}

/** Reads a source's messages as items, including those in forms that exist only on Kafka. */
export class KafkaMessageReader {
  readonly #keyedAvro = new KeyedAvro();

  constructor(
    private readonly preset: KafkaSource['preset'],
    private readonly settings: MessageSettings,
  ) {}

  async read(messages: readonly Message[]): Promise<{ parts: ParsedPart[]; rejected: Rejected[] }> {
    const taken: Message[] = [];
    const rejected: Rejected[] = [];
    const objection = this.preset && PRESETS[this.preset].objection;
    for (const message of messages) {
      const reason = objection?.(message);
      if (reason === undefined) taken.push(message);
      else rejected.push({ message, reason });
    }
    const documents = taken.map((message) => this.#documentOf(message));
    const { parts, faults } = await readMessages(documents, this.settings);
    for (const [index, reason] of faults) rejected.push({ message: taken[index], reason });
    return { parts, rejected: rejected.sort((a, b) => a.message.offset - b.message.offset) };
  }

  #documentOf(message: Message): ByteRange {
    const container = this.#allows('avro') ? this.#keyedAvro.containerOf(message) : undefined;
    if (container) return spanOf(container);
    const content = hopskotchContent(message, this.preset === 'hopskotch');
    const span = content ? spanOf(content) : message;
    if (!this.#allows('json') || !isGcnNotice(span)) return span;
    return spanOf(Buffer.from(jsonOfGcnNotice(span.bytes.toString('utf8', span.start, span.end))));
  }

  #allows(format: string): boolean {
    return (this.settings.options?.format ?? format) === format;
  }
}
