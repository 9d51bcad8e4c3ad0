import { pack } from 'msgpackr';
import type { Claim } from '#log';
import { Checkpoint } from '#runtime';

function claimOn(saved: Map<string, Buffer>): Claim {
  return {
    saved: new Map(saved),
    async commit({ state }) {
      for (const [key, bytes] of state) {
        if (bytes) saved.set(key, bytes);
        else saved.delete(key);
      }
    },
    release: async () => {},
  };
}

const open = (entries: Map<string, Buffer>) => new Checkpoint(claimOn(entries));

async function store(entries: Map<string, Buffer>, changes: Record<string, unknown>) {
  const checkpoint = open(entries);
  for (const [key, value] of Object.entries(changes)) checkpoint.set(key, value);
  await checkpoint.commit();
  return entries;
}

const sample = () => store(new Map(), { 'cursor/1': 7, 'state/sum': { total: 17.123456 } });

function* withEachBitFlipped(bytes: Buffer) {
  for (let bit = 0; bit < 8 * bytes.length; bit++) {
    const flipped = Buffer.from(bytes);
    flipped[bit >> 3] ^= 1 << (bit & 7);
    yield flipped;
  }
}

test('a checkpoint opens after entries were changed, removed and added by several owners', async () => {
  const entries = await store(await sample(), { 'cursor/1': undefined, 'cursor/2': 9, absent: undefined });
  await store(entries, { 'cursor/2': 11 });
  expect(open(entries).takeAll('cursor')).toEqual(new Map([['2', 11]]));
});

test('a flipped bit in any entry or key is named as damage', async () => {
  const entries = await sample();
  expect([...entries.keys()]).toContain('version');
  for (const [key, bytes] of entries) {
    const others = [...entries].filter(([other]) => other !== key);
    for (const flipped of withEachBitFlipped(bytes))
      expect(() => open(new Map([...others, [key, flipped]]))).toThrow('checkpoint is damaged');
    for (const flipped of withEachBitFlipped(Buffer.from(key)))
      expect(() => open(new Map([...others, [String(flipped), bytes]]))).toThrow('checkpoint is damaged');
  }
});

test('so is an entry that is missing, or has an earlier value', async () => {
  const earlier = await sample();
  const entries = await store(new Map(earlier), { 'cursor/1': 8 });
  for (const key of entries.keys())
    expect(() => open(new Map([...entries].filter(([other]) => other !== key)))).toThrow('checkpoint is damaged');
  expect(() => open(entries.set('cursor/1', earlier.get('cursor/1')!))).toThrow('checkpoint is damaged');
});

test('a checkpoint of version 1 opens, and its first commit protects the entries that it had', async () => {
  const entries = new Map([
    ['version', pack(1)],
    ['cursor/1', pack(7)],
  ]);
  expect(open(entries).take('cursor/1')).toBe(7);
  await store(entries, {});
  expect(open(entries).take('cursor/1')).toBe(7);
  expect(() => open(entries.set('cursor/1', pack(6)))).toThrow('checkpoint is damaged');
});
