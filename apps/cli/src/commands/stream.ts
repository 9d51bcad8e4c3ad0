import type { StreamAnswer } from '../../../gateway/src/schemas/stream-schemas.js';
import { HubClient, route, type ClientOptions } from '../client/hub-client.js';
import { describeReaders, privacyOf, reportReaders, type PrivacyOptions } from '../client/privacy.js';
import { print } from '../terminal/print.js';
import { say } from '../terminal/report.js';
import { formatCount, tabulate } from '../terminal/table.js';

type SetOptions = ClientOptions & PrivacyOptions & Pick<StreamAnswer, 'owner'>;

export async function list(options: ClientOptions): Promise<void> {
  const rows = (await new HubClient(options).listAll<StreamAnswer>('/v1/streams')).map((stream) => [
    stream.name,
    stream.owner ?? '-',
    describeReaders(stream),
    ...[stream.accepted, stream.stored].map(formatCount),
    stream.ended ? 'ended' : 'open',
  ]);
  await print(tabulate([['name', 'owner', 'open to', 'accepted', 'stored', 'state'], ...rows]));
}

export async function set(name: string, options: SetOptions): Promise<void> {
  const json = { owner: options.owner, ...privacyOf(options) };
  const response = await new HubClient(options).send('PUT', route`/v1/streams/${name}`, { json });
  const stream = (await response.json()) as StreamAnswer;
  reportReaders(`The ${response.status === 201 ? 'new ' : ''}stream "${name}"`, stream);
  if (stream.producer && !stream.private)
    say("If it reads something private of someone else's, only the readers of that see it.");
}

export async function remove(name: string, options: ClientOptions): Promise<void> {
  await new HubClient(options).send('DELETE', route`/v1/streams/${name}`);
}
