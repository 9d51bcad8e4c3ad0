import { columnTable } from '../formats/support/table-files.js';
import { restore, serveIn } from './support/releases.js';

test('a stream from before the metastore kept units is held to those of its stored items', async () => {
  const { api } = await serveIn(await restore('0.1.0-migration-7'));
  const post = (unit: string) =>
    api.call('POST', '/v1/streams/votable/items', columnTable(`unit="${unit}"`, ['1']).replace('"x"', '"double"'), {
      'content-type': 'application/x-votable+xml',
    });
  expect((await post('rad')).json.detail).toContain(
    "has the unit rad, but in the stream's earlier items it has the unit deg",
  );
  expect((await post('degree')).json).toEqual({ accepted: 1 });
});
