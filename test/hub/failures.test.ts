import { serve, type Api } from '../support/api.js';
import { scratchFolder, type Command } from '../support/command.js';
import { rowsOf } from '../support/feed.js';
import { failuresContract, Hazard } from './failures-contract.js';

let api: Api;
let command: Command;

beforeAll(async () => ({ api, command } = await serve(scratchFolder(), ['--peers', '2'])));

describe('a failed subscription', () =>
  failuresContract(
    () => api,
    () => command.stderr,
  ));

test('a query that fails on the way to its subscriber is resumed too', async () => {
  const [source, sink] = (await api.ok('GET', '/v1/network')).peers.map(({ id }: { id: string }) => id);
  await api.ok('PUT', `/v1/network/links/${source}/${sink}`, {});
  const hazard = new Hazard(api, 'far');
  const id = await hazard.fail({ peer: source }, { peer: sink, strategy: 'shortest-path' });
  const [{ member }] = rowsOf(command.stderr.match(/^.*"stack".*$/gm)!.at(-1)!);
  expect(member).not.toBe(id);
  await hazard.setCatalogRows(1);
  await api.ok('POST', `/v1/subscriptions/${id}/resume`);
  expect(await hazard.finish(id)).toEqual([3, 12, 21]);
});
