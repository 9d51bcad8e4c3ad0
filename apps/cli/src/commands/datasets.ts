import { createReadStream, openAsBlob } from 'node:fs';
import { basename } from 'node:path';
import { blob } from 'node:stream/consumers';
import type { DatasetInfo, HiddenViews } from '#control';
import { contentTypeOf } from '#formats';
import { DATASET_NOUNS, type DatasetKind } from '#plan';
import { HubClient, HubRefusal, route, type ClientOptions } from '../client/hub-client.js';
import {
  describeReaders,
  privacyOf,
  privacyParameters,
  reportReaders,
  type PrivacyOptions,
} from '../client/privacy.js';
import { CommandError, usageError } from '../exit.js';
import { isPipe, resolveInput } from '../files/input-files.js';
import { print } from '../terminal/print.js';
import { say, warn } from '../terminal/report.js';
import { counted, formatCount, tabulate } from '../terminal/table.js';

type SetOptions = ClientOptions & PrivacyOptions;
type UploadAnswer = DatasetInfo & HiddenViews & { warnings?: string[] };

function contentOf({ rows, type, squareDegrees = 0 }: DatasetInfo): string {
  if (rows !== undefined) return counted(rows, 'row');
  const area = `${formatCount(squareDegrees)} square degrees`;
  return type === 'moc' ? `a MOC of ${area}` : `a probability map with 90% in ${area}`;
}

export async function upload(kind: DatasetKind, name: string, path: string, options: SetOptions): Promise<void> {
  const [file, ...others] = resolveInput(path);
  if (others.length > 0)
    throw usageError(`${path} has several files, and a ${DATASET_NOUNS[kind]} is uploaded as one.`);
  const body = await (isPipe(file)
    ? blob(file.path === '-' ? process.stdin : createReadStream(file.path))
    : openAsBlob(file.path));
  const query = new URLSearchParams({
    filename: file.path === '-' ? 'standard input' : basename(file.path),
    ...privacyParameters(options),
  });
  const call = { body, headers: { 'content-type': contentTypeOf(file.options) } };
  const info = await new HubClient(options)
    .ask<UploadAnswer>('PUT', route`/v1/${kind}s/${name}` + `?${query.toString()}`, call)
    .catch((error: unknown) => {
      // A fault in the file is a failure, and must not get the exit status of wrong usage.
      throw error instanceof HubRefusal ? new CommandError(error.message) : error;
    });
  info.warnings?.forEach(warn);
  say(`The ${DATASET_NOUNS[kind]} "${name}" is at version ${info.version}: ${contentOf(info)}.`);
  if (info.private) reportReaders('It', info);
  if (!info.inForce) warn('some peers have not loaded it yet, and go on with the version before until they have.');
}

export async function list(kind: DatasetKind, options: ClientOptions): Promise<void> {
  const rows = (await new HubClient(options).listAll<DatasetInfo>(`/v1/${kind}s`)).map((info) => [
    info.name,
    String(info.version),
    contentOf(info),
    info.uploadedAt,
    info.versions.join(' '),
    String(info.subscriptions),
    info.owner ?? '-',
    describeReaders(info),
  ]);
  const headings = ['name', 'version', 'holds', 'uploaded', 'stored', 'subscriptions', 'owner', 'open to'];
  await print(tabulate([headings, ...rows]));
}

export async function set(kind: DatasetKind, name: string, options: SetOptions): Promise<void> {
  const json = privacyOf(options);
  const info = await new HubClient(options).ask<DatasetInfo>('PATCH', route`/v1/${kind}s/${name}`, { json });
  reportReaders(`The ${DATASET_NOUNS[kind]} "${name}"`, info);
}

export async function remove(kind: DatasetKind, name: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/${kind}s/${name}`);
}
