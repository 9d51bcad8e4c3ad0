import type { Batch } from '#batch';
import { OutputError, type FormatWriter } from '../../writing/writer.js';

const BLOCK_BYTES = 512;
const NAME_DIGITS = 9;

/** Encodes a file's header with `tar`, because tar-stream offers only an asynchronous stream, and a writer is not. */
function encodeHeader(path: string, size: number): Buffer {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { Header } = require('tar/header') as typeof import('tar/header');
  const block = Buffer.alloc(BLOCK_BYTES);
  new Header({ path, size, type: 'File', mode: 0o644, uid: 0, gid: 0, mtime: new Date() }).encode(block);
  return block;
}

/** Writes an archive with each result's original packet as a file. The files are numbered from `before + 1`. */
export function createTarWriter(before = 0): FormatWriter {
  let count = before;
  const filesOf = (results: Batch): Buffer[] =>
    Array.from(results.bases.keys(), (row) => {
      const packet = results.packet(row);
      if (!packet)
        throw new OutputError(
          'The format tar holds original packets, so each result must be a whole VOEvent, JSON document or Avro record, as from "return $a". Use another format.',
        );
      const { bytes, extension } = packet;
      const header = encodeHeader(`${String(++count).padStart(NAME_DIGITS, '0')}.${extension}`, bytes.length);
      return [header, bytes, Buffer.alloc(-bytes.length & (BLOCK_BYTES - 1))];
    }).flat();
  return {
    head: Buffer.alloc(0),
    write: (results) => Buffer.concat(filesOf(results)),
    close: () => [Buffer.alloc(2 * BLOCK_BYTES)],
  };
}
