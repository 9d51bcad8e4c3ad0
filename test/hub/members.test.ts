import { MemberIndex, type MemberRow } from '../../apps/optimizer/src/store/snapshot/member-index.js';

const OWNERS = [null, 'ada', 'bob'];
const GROUPS = ['g0', 'g1', 'g2', 'g3'];

function rowOf(n: number, origin?: string): MemberRow {
  const row = { id: `row${n}`, groupId: GROUPS[n % 4], owner: OWNERS[n % 3], isPaused: false };
  return { ...row, origin: origin === undefined ? null : { id: origin } } as MemberRow;
}

const idsOf = (rows: Iterable<MemberRow>) => [...rows].map(({ id }) => id);

test("the members' indexes agree with a plain list, and earlier versions stay as they were", () => {
  const versions = [{ members: new MemberIndex(), list: [] as MemberRow[] }];
  for (let n = 0; n < 900; n++) {
    const { members, list } = versions[n];
    const picked = list[(n * 7919) % list.length];
    const others = list.filter((row) => row !== picked);
    if (n % 7 === 3) {
      const paused = { ...picked, isPaused: true };
      versions.push({ members: members.with([paused]), list: list.with(list.indexOf(picked), paused) });
    } else if (n % 7 === 4) {
      versions.push({ members: members.without(picked.id), list: others });
    } else if (n % 7 === 5) {
      const edited = rowOf(n, picked.origin?.id ?? picked.id);
      versions.push({ members: members.without(picked.id).with([edited]), list: [...others, edited] });
    } else {
      versions.push({ members: members.with([rowOf(n)]), list: [...list, rowOf(n)] });
    }
  }

  for (let n = 50; n < versions.length; n += 50) {
    const { members, list } = versions[n];
    expect(members.size).toBe(list.length);
    expect(list.map(({ id }) => members.get(id))).toEqual(list);
    for (const id of GROUPS) expect(members.ofGroup(id)).toEqual(list.filter(({ groupId }) => groupId === id));
    for (const own of OWNERS) expect(members.ofOwner(own)).toEqual(list.filter(({ owner }) => owner === own));
    expect(idsOf(members.only('ada').values()).sort()).toEqual(
      idsOf(list.filter(({ owner }) => owner === 'ada')).sort(),
    );
    const edited = list.filter(({ origin }) => origin);
    expect([members.publicIds.size, members.rowIds.size]).toEqual([edited.length, edited.length]);
    expect(edited.map(({ id }) => members.rowIds.get(members.publicIds.get(id)!))).toEqual(idsOf(edited));

    const earlier = versions[n - 50];
    const changes = [...members.changesSince(earlier.members)];
    const gone = earlier.list.filter((row) => !list.includes(row));
    const come = list.filter((row) => !earlier.list.includes(row));
    expect(idsOf(changes.flatMap(({ before }) => before ?? [])).sort()).toEqual(idsOf(gone).sort());
    expect(idsOf(changes.flatMap(({ after }) => after ?? [])).sort()).toEqual(idsOf(come).sort());
  }
});
