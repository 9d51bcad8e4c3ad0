import { createHash } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import {
  CHUNK_BYTES,
  InputError,
  isPlainTable,
  readInput,
  SchemaSourceError,
  type MessageSettings,
  type ParsedPart,
} from '#formats';

const LINE_BREAKS = [0x0d, 0x0a];

/** Describes an encoding's code unit. A line break is one unit, which is one byte in every encoding but UTF-16. */
function unitOf(encoding = 'utf-8'): { size: number; isBreakAt: (bytes: Buffer, at: number) => boolean } {
  const { encoding: name } = new TextDecoder(encoding);
  const size = name.startsWith('utf-16') ? 2 : 1;
  const read = name === 'utf-16be' ? 'readUIntBE' : 'readUIntLE';
  return { size, isBreakAt: (bytes, at) => LINE_BREAKS.includes(bytes[read](at, size)) };
}

/** The first `size` bytes of an open file, which may grow meanwhile. */
export class WatchedFile {
  constructor(
    private readonly name: string,
    private readonly handle: FileHandle,
    readonly size: number,
    private readonly reading: MessageSettings,
    private readonly stop: AbortSignal,
  ) {}

  async hash(size = this.size): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of this.#chunks(size)) hash.update(chunk);
    return hash.digest('base64url');
  }

  /** Whether a line goes on across this byte offset. */
  async hasLineAcross(at: number): Promise<boolean> {
    const { size, isBreakAt } = unitOf(this.reading.options?.encoding);
    const { buffer } = await this.handle.read(Buffer.alloc(2 * size), 0, 2 * size, at - size);
    return !isBreakAt(buffer, 0) && !isBreakAt(buffer, size);
  }

  /** Returns the file without its last line, if that is a table's row with no line break yet. */
  async upToLastBreak(): Promise<WatchedFile> {
    const { name, handle, size, reading } = this;
    const length = Math.min(size, CHUNK_BYTES);
    const [opening, ending] = await Promise.all(
      [0, size - length].map(async (at) => (await handle.read(Buffer.alloc(length), 0, length, at)).buffer),
    );
    const unit = unitOf(reading.options?.encoding);
    let end = length - (size % unit.size);
    while (end >= unit.size && !unit.isBreakAt(ending, end - unit.size)) end -= unit.size;
    const whole = size - length + end;
    const isOpen = whole < size && isPlainTable(name, opening, reading.options?.format);
    return isOpen ? new WatchedFile(name, handle, whole, reading, this.stop) : this;
  }

  parts(): AsyncGenerator<ParsedPart> {
    return readInput({ ...this.reading, source: this.name, chunks: this.#chunks(this.size), pageBytes: CHUNK_BYTES });
  }

  /** Parses the whole file, and returns the reason if it is malformed. */
  async fault(): Promise<string | undefined> {
    try {
      for (const parts = this.parts(); !(await parts.next()).done;);
      return undefined;
    } catch (error) {
      if (error instanceof InputError && !(error instanceof SchemaSourceError)) return error.message;
      throw error;
    }
  }

  async *#chunks(end: number): AsyncGenerator<Buffer> {
    for (let at = 0; at < end;) {
      this.stop.throwIfAborted();
      const wanted = Math.min(CHUNK_BYTES, end - at);
      const { buffer, bytesRead } = await this.handle.read(Buffer.allocUnsafe(wanted), 0, wanted, at);
      if (bytesRead === 0) throw new Error(`${this.name} has shrunk while it was being read`);
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}
