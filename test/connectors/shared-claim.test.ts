import { randomUUID } from 'node:crypto';
import { Fenced, type Claim, type Commit } from '#log';
import { SharedClaim } from '../../libs/connectors/src/delivery/shared-claim.js';

const [founder, second, third] = [true, false, false].map((isFounder) => ({ id: randomUUID(), isFounder }));

/** A checkpoint in memory. */
function store() {
  const [saved, commits] = [new Map<string, Buffer>(), [] as Commit[]];
  const commit = (own: Commit) => {
    commits.push(own);
    for (const [key, value] of own.state) {
      if (value) saved.set(key, value);
      else saved.delete(key);
    }
    return Promise.resolve();
  };
  const claim: Claim = { saved, commit, release: () => Promise.resolve() };
  return { claim, commits };
}

function deliver(part: Claim, text: string) {
  const value = Buffer.from(text);
  return part.commit({
    outputs: [],
    messages: [{ topic: text, value, headers: {} }],
    state: new Map([['key/a', value]]),
  });
}

test('deliveries share a transaction, find only their own entries, and leave none behind', async () => {
  const { claim, commits } = store();
  const first = new SharedClaim(claim);
  await Promise.all([founder, second, third].map((member, n) => deliver(first.partOf(member), `t${n}`)));
  expect(commits.map(({ messages }) => messages?.map(({ topic }) => topic))).toEqual([['t0', 't1', 't2']]);
  expect(String(claim.saved.get('key/a'))).toBe('t0');

  const next = new SharedClaim(claim);
  expect([...next.partOf(second).saved]).toEqual([['key/a', Buffer.from('t1')]]);
  await next.dropOthers();
  expect([...claim.saved.keys()]).toEqual([`${second.id}/key/a`]);
});

test('a failure is that of all who shared the commit, and nothing is tried after it', async () => {
  const commit = jest.fn(() => Promise.reject(new Fenced('c')));
  const shared = new SharedClaim({ ...store().claim, commit });
  const [a, b, c] = [founder, second, third].map((member) => shared.partOf(member));
  await Promise.all([a, b].map((part) => expect(deliver(part, 't')).rejects.toThrow(Fenced)));
  await expect(deliver(c, 't')).rejects.toThrow(Fenced);
  expect(commit).toHaveBeenCalledTimes(1);
});
