import {
  closeSync,
  createReadStream,
  existsSync,
  openSync,
  readSync,
  readdirSync,
  readFileSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Field } from '#batch';
import { CHUNK_BYTES, InputError, readInput, toReadOptions, type Part, type ReadOptions } from '#formats';
import { usageError } from './exit.js';
import { freeSpentBuffers } from './spent-buffers.js';
import { clearProgress, ProgressBar } from './terminal/progress-bar.js';

const STANDARD_INPUT = '-';
const CHUNKS_PER_COLLECTION = 6;

export interface InputFile {
  readonly path: string;
  readonly options: ReadOptions;
  /** Infinity for a pipe, which can be read only once and may be slow. */
  readonly size: number;
}

/** A folder's files in name order, without hidden ones. */
export function filesIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => !name.startsWith('.'));
  return names
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
}

export function readText(path: string): string {
  const bytes = readFileSync(path);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw usageError(`${path}: this is not UTF-8 text. Save the file with the encoding UTF-8.`);
  }
}

function parseOptions(list: string, path: string): ReadOptions {
  const entries = list.split(',').map((entry): [string, string] => {
    const [name, value] = entry.split('=').map((part) => part.trim());
    return value === undefined ? ['extension', name] : [name, value];
  });
  try {
    return toReadOptions(entries, path);
  } catch (error) {
    throw error instanceof InputError ? usageError(error.message) : error;
  }
}

/** The files that `PATH` or `PATH[option=value,...]` stands for. A bare option is a FITS extension. */
export function resolveInput(argument: string): InputFile[] {
  const [, path = argument, list] = (existsSync(argument) ? undefined : /^(.+)\[([^[]+)\]$/s.exec(argument)) ?? [];
  const options = list === undefined ? {} : parseOptions(list, path);
  if (path === STANDARD_INPUT) return [{ path, options, size: Infinity }];
  const stats = statSync(path);
  if (!stats.isDirectory()) return [{ path, options, size: stats.isFile() ? stats.size : Infinity }];
  const files = filesIn(path).map((file) => ({ path: file, options, size: statSync(file).size }));
  if (files.length === 0) throw usageError(`${path}: the folder has no files.`);
  return files;
}

export function isPipe(file: InputFile): boolean {
  return file.size === Infinity;
}

/** Blocking reads are the quicker ones, and nothing else has to run meanwhile. */
function* readChunks(path: string): Generator<Buffer> {
  const descriptor = openSync(path, 'r');
  try {
    for (
      let count = 1, size, chunk;
      (size = readSync(descriptor, (chunk = Buffer.allocUnsafe(CHUNK_BYTES)))) > 0;
      count++
    ) {
      yield chunk.subarray(0, size);
      if (count % CHUNKS_PER_COLLECTION === 0) freeSpentBuffers();
    }
  } finally {
    closeSync(descriptor);
  }
}

function open(file: InputFile): AsyncIterable<Buffer> | Iterable<Buffer> {
  if (file.path === STANDARD_INPUT) return process.stdin;
  return isPipe(file) ? createReadStream(file.path) : readChunks(file.path);
}

/** Reads files one after another, with a progress bar. */
export async function* readFiles(
  files: readonly InputFile[],
  label: string,
  schema?: readonly Field[],
  pageBytes?: number,
): AsyncGenerator<Part> {
  const progress = new ProgressBar(
    label,
    files.reduce((sum, file) => sum + file.size, 0),
  );
  async function* chunksOf(file: InputFile): AsyncGenerator<Buffer> {
    for await (const chunk of open(file)) {
      progress.bytes += chunk.length;
      yield chunk;
    }
  }
  try {
    for (const file of files) {
      const { path, options } = file;
      for await (const part of readInput({
        source: path === STANDARD_INPUT ? 'standard input' : path,
        chunks: chunksOf(file),
        options,
        schema,
        pageBytes,
      })) {
        yield part;
        progress.items += part.batch.length;
        progress.draw();
      }
    }
  } finally {
    clearProgress();
  }
}
