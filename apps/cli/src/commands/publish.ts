import type { StreamRequest } from '#control';
import { declaredSchemaOf, NOTHING, type DeclaredSchema, type ParsedPart } from '#formats';
import { HubClient, ignoreAbsence, route, type ClientOptions } from '../client/hub-client.js';
import { endStream, sendInBulk, sendItems } from '../client/send-items.js';
import { usageError } from '../exit.js';
import { isPipe, readFiles, readText, resolveInput, type InputFile } from '../files/input-files.js';
import { say, warn } from '../terminal/report.js';

interface PublishOptions extends ClientOptions {
  readonly rate?: number;
  readonly end?: boolean;
  readonly private?: boolean;
  readonly schema?: string;
  readonly peer?: string;
  readonly partitions?: number;
  readonly key?: string;
  readonly timePath?: string;
  readonly lateness?: number;
  readonly late?: StreamRequest['late'];
}

/** How files are read for publishing. No file is set aside, since a fault in one must keep all from being published. */
const READING = { wanted: NOTHING, isAllOrNothing: true };

/** Fetches the stream's settings, which are empty if there is no such stream. Fails at once if there is no hub. */
async function storedSettings(hub: HubClient, name: string): Promise<StreamRequest> {
  return (await hub.ask<StreamRequest>('GET', route`/v1/streams/${name}`).catch(ignoreAbsence)) ?? {};
}

/** Adds a typed stream's sentinels for missing values to a file's options, or they would count as ill-typed values. */
function withSentinels(file: InputFile, { missing = [] }: StreamRequest): InputFile {
  return { ...file, options: { ...file.options, missing: [...missing, ...(file.options.missing ?? [])] } };
}

/** Reads the files through, so that a fault in one is found before anything is published. */
async function check(files: readonly InputFile[], schema: DeclaredSchema | undefined): Promise<void> {
  for await (const part of readFiles(files, 'checking', { schema, ...READING })) part.notes.forEach(warn);
}

async function* withNotes(parts: AsyncIterable<ParsedPart>, said: boolean): AsyncGenerator<ParsedPart> {
  for await (const part of parts) {
    if (!said) part.notes.forEach(warn);
    yield part;
  }
}

export async function publish(name: string, paths: readonly string[], options: PublishOptions): Promise<void> {
  const { rate, end, peer, partitions, key, timePath, lateness, late } = options;
  if (paths.length === 0 && !end) throw usageError('Give the files to publish, or --end.');
  const hub = new HubClient(options);
  const named = paths.flatMap(resolveInput);
  const stored = await storedSettings(hub, name);
  const given = options.schema === undefined ? undefined : { schema: readText(options.schema) };
  const schema = declaredSchemaOf({ name, ...(given ?? stored) }, options.schema ?? "the stream's schema");
  const files = schema?.layout ? named.map((file) => withSentinels(file, stored)) : named;
  const canCheck = !files.some(isPipe);
  if (canCheck) await check(files, schema);

  let accepted = 0;
  if (files.length > 0)
    await hub.ask('PUT', route`/v1/streams/${name}`, {
      json: { ...given, peer, partitions, key, timePath, lateness, late, private: options.private },
    });
  try {
    const parts = withNotes(readFiles(files, name, { schema, ...READING }), canCheck);
    const onAccepted = (count: number): void => void (accepted += count);
    if (canCheck && rate === undefined) await sendInBulk(hub, name, parts, onAccepted);
    else await sendItems(hub, name, parts, { rate, onAccepted });
  } finally {
    if (files.length > 0) say(`Published ${accepted} item${accepted === 1 ? '' : 's'} to "${name}".`);
  }
  if (end) await endStream(hub, name);
}
