import { promises as fs } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { AvroError } from './cursor.js';
import { SchemaSource, SchemaSourceError } from './schema-source.js';
import { AvroSchema, parseDefinition } from './schema.js';
import { TypeRegistry } from './types.js';

export const SCHEMA_FILE = /\.avsc$/i;
const DEPTH_MAX = 4;
/** Rubin's registry gives the version MAJOR.MINOR the id 100 * MAJOR + MINOR. */
const RUBIN_ALERT = /^lsst\.v(\d+)_(\d+)\.alert$/;

interface SchemaFile {
  readonly path: string;
  readonly definition: unknown;
  readonly types: TypeRegistry;
}

function blaming<Result>(path: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof AvroError)) throw error;
    throw new SchemaSourceError(`the schema can't be used: ${error.message}`, { source: path });
  }
}

async function readSchemaFile(path: string): Promise<SchemaFile> {
  const text = await fs.readFile(path, 'utf8');
  const types = new TypeRegistry();
  return blaming(path, () => {
    const definition = parseDefinition(text);
    types.add(definition);
    return { path, definition, types };
  });
}

async function schemaFilesBelow(folder: string, depth = 0): Promise<SchemaFile[]> {
  const files: SchemaFile[] = [];
  for (const name of (await fs.readdir(folder)).filter((entry) => !entry.startsWith('.')).sort()) {
    const path = join(folder, name);
    if (SCHEMA_FILE.test(name)) files.push(await readSchemaFile(path));
    else if (depth < DEPTH_MAX && (await fs.stat(path).catch(() => undefined))?.isDirectory())
      files.push(...(await schemaFilesBelow(path, depth + 1)));
  }
  return files;
}

/** Returns the one schema among these files, and throws if they differ. Copies of one schema count as one. */
function only(files: readonly SchemaFile[], role: string): SchemaFile | undefined {
  const [first] = files;
  const other = files.find(({ definition }) => !isDeepStrictEqual(definition, first.definition));
  if (other) throw new SchemaSourceError(`both this and ${other.path} could be ${role}.`, { source: first.path });
  return first;
}

function isRubinAlert({ types }: SchemaFile, id: number): boolean {
  const [own = ''] = types.defined;
  const [, major, minor] = RUBIN_ALERT.exec(own) ?? [];
  return 100 * Number(major) + Number(minor) === id;
}

/** Returns the files whose types none of the others refers to. */
function outermost(files: readonly SchemaFile[]): SchemaFile[] {
  const used = files.flatMap(({ types }) => types.lacking);
  return files.filter(({ types }) => !used.some((name) => types.defined.has(name)));
}

/** Returns the root and the files that it needs. Files beside it are preferred, since versions may share names. */
function withReferences(root: SchemaFile, files: readonly SchemaFile[]): SchemaFile[] {
  const chosen = [root];
  for (const { types } of chosen) {
    for (const name of types.lacking) {
      if (chosen.some((file) => file.types.defined.has(name))) continue;
      const defining = files.filter((file) => file.types.defined.has(name));
      const beside = defining.filter(({ path }) => dirname(path) === dirname(root.path));
      const found = only(beside.length > 0 ? beside : defining, `the type "${name}"`);
      if (found) chosen.push(found);
    }
  }
  return chosen;
}

/** A folder of .avsc files, which may refer to each other's types by name. */
export class SchemaFolder extends SchemaSource {
  constructor(private readonly folder: string) {
    super();
  }

  explainAbsence(id: number): string {
    return `the folder of schemas has no ${id}.avsc, no folder ${id}, and no version of Rubin's with that id.`;
  }

  protected async lookUp(id: number): Promise<AvroSchema | undefined> {
    const files = await schemaFilesBelow(this.folder).catch((error: NodeJS.ErrnoException) => {
      if (error.code === undefined) throw error;
      throw new SchemaSourceError(`this can't be read (${error.code}).`, { source: error.path ?? this.folder });
    });
    const role = `the schema ${id}`;
    const own = resolve(this.folder);
    const isInFolderOfId = ({ path }: SchemaFile): boolean => {
      const folder = resolve(dirname(path));
      return basename(folder) === String(id) && [folder, dirname(folder)].includes(own);
    };
    const isNamedById = ({ path }: SchemaFile): boolean => basename(path).replace(SCHEMA_FILE, '') === String(id);
    const isAlert = (file: SchemaFile): boolean => isRubinAlert(file, id);
    const inFolderOfId = files.filter(isInFolderOfId);
    // Some of Rubin's versions have a schema that nothing refers to, so the alert is not the only outermost one.
    const root =
      only(files.filter(isNamedById), role) ??
      only(inFolderOfId.filter(isAlert), role) ??
      only(outermost(inFolderOfId), role) ??
      only(files.filter(isAlert), role);
    if (!root) return undefined;
    return blaming(root.path, () => new AvroSchema(withReferences(root, files).map(({ definition }) => definition)));
  }
}
