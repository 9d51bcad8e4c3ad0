import {
  closeSync,
  createReadStream,
  existsSync,
  openSync,
  lstatSync,
  readlinkSync,
  readSync,
  readdirSync,
  readFileSync,
  statSync,
  type Stats,
} from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import {
  CHUNK_BYTES,
  InputError,
  openSchemas,
  readInput,
  SCHEMA_FILE,
  StreamUnits,
  toReadOptions,
  UnknownSchemaError,
  type RawInput,
  type ParsedPart,
  type ReadOptions,
  type SchemaSource,
} from '#formats';
import { noteSpent } from '#threads';
import { CommandError, EXIT, usageError } from '../exit.js';
import { clearProgress, ProgressBar } from '../terminal/progress-bar.js';
import { warn } from '../terminal/report.js';

const STANDARD_INPUT = '-';
/** This option opens files or URLs, so it is kept apart from the read options, which a request to a hub can give. */
const SCHEMAS_OPTION = 'schemas';
const UTF_8 = new TextDecoder('utf-8', { fatal: true });

export interface InputFile {
  readonly path: string;
  readonly options: ReadOptions;
  readonly schemas?: SchemaSource;
  /** The file's folder, if the user named the folder and not the file. */
  readonly folder?: string;
  /** The size in bytes. It is Infinity for a pipe, which can be read only once and may be slow. */
  readonly size: number;
}

interface ReadSettings extends Pick<RawInput, 'schema' | 'pageBytes' | 'wanted' | 'dropsPackets'> {
  /** Unless this is set, a message with an unknown schema in a folder's file sets aside only the rest of that file. */
  readonly isAllOrNothing?: boolean;
}

/** Stats a file. A broken link gets its own message, since the system calls it missing although the user can see it. */
export function statsOf(path: string): Stats {
  if (!existsSync(path) && lstatSync(path).isSymbolicLink())
    throw new CommandError(`${path}: this is a link to ${readlinkSync(path)}, which can't be reached.`);
  return statSync(path);
}

/** Lists a folder's files in the order of their names, without hidden ones. */
export function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith('.') && (entry.isFile() || statsOf(join(folder, entry.name)).isFile()))
    .map(({ name }) => join(folder, name))
    .sort();
}

export function readText(path: string): string {
  const bytes = readFileSync(path);
  try {
    return UTF_8.decode(bytes);
  } catch {
    throw usageError(`${path}: this is not UTF-8 text. Save the file with the encoding UTF-8.`);
  }
}

/** Runs work on something that the user has typed, and turns an InputError into a usage error. */
export function asUsage<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? usageError(error.message) : error;
  }
}

function parseOptions(list: string, path: string): Pick<InputFile, 'options' | 'schemas'> {
  const entries = list.split(',').map((entry, index, all): [string, string] => {
    const [name, value] = entry.split(/=(.*)/s).map((part) => part.trim());
    if (value === undefined && /^\s*missing\s*=/.test(all[index - 1] ?? ''))
      throw usageError(`${path}: separate the missing values by "|", as in missing=-999|-99.`);
    return value === undefined ? ['extension', name] : [name, value];
  });
  const location = new Map(entries).get(SCHEMAS_OPTION);
  const others = entries.filter(([name]) => name !== SCHEMAS_OPTION);
  return asUsage(() => ({
    options: toReadOptions(others, path, [SCHEMAS_OPTION]),
    schemas: location === undefined ? undefined : openSchemas(location),
  }));
}

/** The files that `PATH` or `PATH[option=value,...]` stands for. A bare option is a FITS extension. */
export function resolveInput(argument: string): InputFile[] {
  const [, path = argument, list] = (existsSync(argument) ? undefined : /^(.+)\[([^[]+)\]$/s.exec(argument)) ?? [];
  const settings = list === undefined ? { options: {} } : parseOptions(list, path);
  if (path === STANDARD_INPUT) return [{ path, ...settings, size: Infinity }];
  const stats = statsOf(path);
  if (!stats.isDirectory()) return [{ path, ...settings, size: stats.isFile() ? stats.size : Infinity }];
  const files = filesIn(path).filter((file) => !SCHEMA_FILE.test(file));
  if (files.length === 0)
    throw usageError(`${path}: the folder has no files${filesIn(path).length > 0 ? ' but schemas' : ''}.`);
  return files.map((file) => ({ path: file, ...settings, size: statSync(file).size, folder: path }));
}

export function isPipe(file: InputFile): boolean {
  return file.size === Infinity;
}

/** Reads a file with blocking calls. That is as quick as reading ahead on a thread, and nothing else has to run. */
function* readChunks(path: string): Generator<Buffer> {
  const descriptor = openSync(path, 'r');
  try {
    for (let size, chunk; (size = readSync(descriptor, (chunk = Buffer.allocUnsafe(CHUNK_BYTES)))) > 0;)
      yield chunk.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

function open(file: InputFile): AsyncIterable<Buffer> | Iterable<Buffer> {
  if (file.path === STANDARD_INPUT) return process.stdin;
  return isPipe(file) ? createReadStream(file.path) : readChunks(file.path);
}

/** Reads a file's first part with items. A fault is ignored here, since the real read reports it in its turn. */
async function firstPartOf(file: InputFile, settings: ReadSettings): Promise<ParsedPart | undefined> {
  const { path: source, options, schemas } = file;
  const chunks = Readable.from(readChunks(source));
  try {
    for await (const part of readInput({ source, chunks, options, schemas, ...settings }))
      if (part.batch.length > 0) return part;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return undefined;
}

/** Compares what files declare at their starts, so that a disagreement is refused before there are any results. */
async function compareAhead(files: readonly InputFile[], units: StreamUnits, settings: ReadSettings): Promise<void> {
  for (const file of files.filter((own) => !isPipe(own))) {
    const part = await firstPartOf(file, settings);
    if (part) units.observe(part, file.path);
  }
}

/** Reads files one after another, with a progress bar. A file that declares other units than an earlier one is refused. */
export async function* readFiles(
  files: readonly InputFile[],
  label: string,
  { isAllOrNothing, ...settings }: ReadSettings = {},
): AsyncGenerator<ParsedPart> {
  const totalBytes = files.reduce((sum, file) => sum + file.size, 0);
  const progress = new ProgressBar(label, totalBytes);
  async function* chunksOf(file: InputFile): AsyncGenerator<Buffer> {
    for await (const chunk of open(file)) {
      progress.bytes += chunk.length;
      yield chunk;
      noteSpent(chunk.length);
    }
  }
  // Published items are stored whole, so the units of all their fields are compared, not only the decoded ones.
  const units = new StreamUnits(isAllOrNothing ? undefined : settings.wanted);
  try {
    for (const [index, file] of files.entries()) {
      const { path, options, schemas } = file;
      const source = path === STANDARD_INPUT ? 'standard input' : path;
      try {
        for await (const part of readInput({ source, chunks: chunksOf(file), options, schemas, ...settings })) {
          const wasEmpty = units.isEmpty;
          units.observe(part, source);
          // Look ahead only once a file declares units. Alerts declare none, so a folder of them is read only once.
          if (wasEmpty && !units.isEmpty && !isAllOrNothing)
            await compareAhead(files.slice(index + 1), units, settings);
          yield part;
          progress.items += part.batch.length;
          progress.draw();
        }
      } catch (error) {
        if (isAllOrNothing || file.folder === undefined || !(error instanceof UnknownSchemaError)) throw error;
        warn(`${error.message} It is set aside, with anything after it in that file.`);
        process.exitCode = EXIT.rejected;
      }
    }
  } finally {
    clearProgress();
  }
}
