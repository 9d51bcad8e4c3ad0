import { join } from 'node:path';
import { EmbeddedLog } from '#log';
import { kindOf } from '#records';
import { LogTables } from '../../libs/log/src/embedded/log-tables.js';
import type { Api } from '../support/api.js';
import { releaseContract } from './support/release-contract.js';
import { answersOf, RELEASES, restore, serveIn } from './support/releases.js';

describe.each(RELEASES)('the data folder of %s', (release) => {
  const answers = answersOf(release);
  let home: string;
  let api: Api;

  beforeAll(async () => {
    home = await restore(release);
    ({ api } = await serveIn(home));
  });

  releaseContract(() => ({ api, home, answers }));

  test('has each kind of record, and knows its idempotency keys', async () => {
    const path = join(await restore(release), 'data/log');
    const store = new LogTables(path, false);
    const records = [...store.records.getRange()].map(({ value }) => value);
    expect(new Set(records.map(kindOf))).toEqual(
      new Set(['items', 'results', 'rows', 'packets', 'parcel', 'region', 'reject']),
    );
    expect(records.some((record) => record.includes('SGA\x01'))).toBe(true);
    const [{ key, value }] = store.keyOrder.getRange().filter(({ value }) => value.key.endsWith('night-1'));
    await store.root.close();

    // Keys last a day.
    const clock = jest.spyOn(Date, 'now').mockReturnValue(value.storedMs);
    const log = new EmbeddedLog(path, { onError: (error) => expect(error).toBeUndefined(), isDurable: false });
    const repeat = { key: value.key, records: [{ partition: 0, count: 5, bytes: records[0] }] };
    expect(await log.append(key[0], repeat).finally(() => clock.mockRestore())).toBe(1);
    await log.close();
  });
});
