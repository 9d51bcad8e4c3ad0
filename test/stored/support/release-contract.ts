import type { Api } from '../../support/api.js';
import { eventually } from '../../support/command.js';
import { expectAccessToHold, expectSourceToGoOn, expectToGoOn } from './going-on.js';
import type { Answers } from './releases.js';

/** What holds for a hub that has opened what the recipe stored, embedded or a cluster. `home` is its working folder. */
export function releaseContract(opened: () => { api: Api; home: string; answers: Answers }) {
  test('gives the answers that its own release gave', async () => {
    const { api, answers } = opened();
    for (const [route, answer] of Object.entries(answers.routes))
      await eventually(async () => expect({ [route]: await api.ok('GET', route) }).toMatchObject({ [route]: answer }));
  });

  test('has all items for new queries', async () => {
    const { api, answers } = opened();
    const sorted = (ndjson: string) => ndjson.split('\n').sort();
    for (const [stream, items] of Object.entries(answers.items)) {
      const stored = await api.stored(stream);
      // The partitions of these interleave.
      if (['alerts', 'parts'].includes(stream)) expect(sorted(stored)).toEqual(sorted(items));
      else expect({ [stream]: stored }).toEqual({ [stream]: items });
    }
  });

  test('goes on with its windows, join, plugins, flows and delivery', () =>
    expectToGoOn(opened().api, opened().answers));

  test('keeps its tokens, owners, quotas and private stream', () =>
    expectAccessToHold(opened().api, opened().answers.tokens));

  (process.platform === 'linux' ? test : test.skip)('goes on with its source', () =>
    expectSourceToGoOn(opened().api, opened().home),
  );
}
