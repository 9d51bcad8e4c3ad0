import { randomUUID } from 'node:crypto';
import { Fenced } from '#common';
import type { Claim, Commit } from '#log';
import { migrateBareKeys, SharedClaim } from '../../libs/connectors/src/deliveries/shared-claim.js';

const ids = [randomUUID(), randomUUID(), randomUUID()];

/** A checkpoint in memory. */
function store() {
  const saved = new Map<string, Buffer>();
  const commits: Commit[] = [];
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
  const first = new SharedClaim(claim, jest.fn());
  await Promise.all(ids.map((id, n) => deliver(first.partOf(id), `t${n}`)));
  expect(commits.map(({ messages }) => messages?.map(({ topic }) => topic))).toEqual([['t0', 't1', 't2']]);

  const next = new SharedClaim(claim, jest.fn());
  expect([...next.partOf(ids[1]).saved]).toEqual([['key/a', Buffer.from('t1')]]);
  await Promise.all([next.drop(ids[0]), next.drop(ids[2])]);
  expect([...claim.saved.keys()]).toEqual([`${ids[1]}/key/a`]);
});

test('a part starts with what the one before it has committed, and that one commits no more', async () => {
  const shared = new SharedClaim(store().claim, jest.fn());
  const former = shared.partOf(ids[0]);
  await deliver(former, 'early');
  await former.release();
  await expect(deliver(former, 'late')).rejects.toThrow('stopped');
  expect([...shared.partOf(ids[0]).saved]).toEqual([['key/a', Buffer.from('early')]]);
});

test('the bare keys of 0.1.0 become those of the delivery that the connector is named after, once', async () => {
  const { claim } = store();
  const connector = `checkpoint.${ids[0]}.delivery`;
  const [own, other] = ['own', 'other'].map((text) => Buffer.from(text));
  await claim.commit({
    outputs: [],
    state: new Map([
      ['aside/7', own],
      [`${ids[1]}/tally`, other],
    ]),
  });
  await claim.commit({ outputs: [], state: migrateBareKeys(claim.saved, connector) });
  expect(Object.fromEntries(claim.saved)).toEqual({ [`${ids[0]}/aside/7`]: own, [`${ids[1]}/tally`]: other });
  expect(migrateBareKeys(claim.saved, connector).size).toBe(0);
});

test('a failure is that of all who shared the commit, and nothing is tried after it', async () => {
  const commit = jest.fn(() => Promise.reject(new Fenced('c')));
  const onFailure = jest.fn();
  const shared = new SharedClaim({ ...store().claim, commit }, onFailure);
  const [a, b, c] = ids.map((id) => shared.partOf(id));
  await Promise.all([a, b].map((part) => expect(deliver(part, 't')).rejects.toThrow(Fenced)));
  await expect(deliver(c, 't')).rejects.toThrow(Fenced);
  expect(commit).toHaveBeenCalledTimes(1);
  expect(onFailure).toHaveBeenCalledTimes(1);
});
