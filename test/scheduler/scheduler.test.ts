import { Scheduler, type ScheduledCursor, type Remainder } from '#scheduler';

interface Place {
  readonly input?: string;
  readonly position: number;
  readonly owners?: string[];
  /** Where the input's items end: for now or, if the input is bounded, for good. */
  readonly end?: number;
  readonly isBounded?: boolean;
}

/** Cursors that read one item in a turn, and the order of their turns. */
class Bench {
  readonly scheduler = new Scheduler<ScheduledCursor>();
  readonly turns: string[] = [];
  cursors: ScheduledCursor[] = [];

  add(name: string, { input = 'alerts', position, owners = [], end = Infinity, isBounded }: Place) {
    const cursor = {
      input,
      position,
      owners,
      isAhead: false,
      advance: async (): Promise<Remainder> => {
        this.turns.push(name);
        if (cursor.position < end) cursor.position++;
        if (cursor.position < end) return 'backlog';
        return isBounded ? 'ended' : 'none';
      },
    };
    this.cursors.push(cursor);
    return cursor;
  }

  /** Returns the turns of so many rounds. */
  async round(rounds = 1) {
    const start = this.turns.length;
    for (let round = 0; round < rounds; round++) await this.scheduler.round(() => this.cursors);
    return this.turns.slice(start);
  }

  count(name: string) {
    return this.turns.filter((turn) => turn === name).length;
  }
}

let bench: Bench;
beforeEach(() => void (bench = new Bench()));

describe('live cursors', () => {
  test('get the first turns of every round, however many replays there are', async () => {
    for (let n = 0; n < 20; n++) bench.add('replay', { position: 10 * n, owners: [`owner ${n}`] });
    bench.add('live alerts', { position: 1000 });
    bench.add('live flashes', { input: 'flashes', position: 0 });
    for (let round = 0; round < 30; round++)
      expect(await bench.round()).toEqual(['live alerts', 'live flashes', 'replay']);
  });

  test('get one turn each, also with a backlog', async () => {
    const busy = bench.add('busy', { position: 5 });
    const quiet = bench.add('quiet', { input: 'flashes', position: 7, end: 7 });
    const remainders = await bench.scheduler.round(() => bench.cursors);
    expect([bench.turns, remainders.get(busy), remainders.get(quiet)]).toEqual([['busy', 'quiet'], 'backlog', 'none']);
  });
});

describe('replays', () => {
  beforeEach(() => void bench.add('live', { position: 1_000_000, end: 1_000_000 }));

  test('of each owner get as many turns, whoever has more', async () => {
    for (let n = 0; n < 10; n++) bench.add('ann', { position: 1000 * n, owners: ['ann'] });
    bench.add('bob', { position: 4500, owners: ['bob'] });
    bench.add('cat', { position: 5500, owners: ['cat'] });
    await bench.round(60);
    expect(['ann', 'bob', 'cat'].map((owner) => bench.count(owner))).toEqual([20, 20, 20]);
  });

  test('of an owner who comes late get the next turn, and no credit for the time before', async () => {
    bench.add('ann', { position: 0, owners: ['ann'] });
    await bench.round(50);
    bench.add('bob', { position: 500, owners: ['bob'] });
    expect(await bench.round(4)).toEqual(['live', 'bob', 'live', 'ann', 'live', 'bob', 'live', 'ann']);
  });

  test.each(['ann', 'bob'])("don't starve a cursor of %s that is close to the head", async (owner) => {
    bench.add('long', { position: 0, owners: ['ann'] });
    bench.add('middle', { position: 500_000, owners: ['ann'] });
    const resumed = bench.add('resumed', { position: 999_995, owners: [owner], end: 1_000_000 });
    for (let round = 0; round < 10; round++) await bench.round();
    expect(resumed.position).toBe(1_000_000);
    expect(bench.count('long')).toBeGreaterThan(0);
  });

  test('get no turn once they have been merged away', async () => {
    const merged = bench.add('merged', { position: 10, owners: ['ann'] });
    bench.add('other', { position: 0, owners: ['bob'] });
    const { advance } = merged;
    merged.advance = () => {
      bench.cursors = bench.cursors.filter((cursor) => cursor !== merged);
      return advance();
    };
    expect(await bench.round(3)).toEqual(['live', 'merged', 'live', 'other', 'live', 'other']);
  });
});

describe('a cursor that a join has read ahead', () => {
  test('waits until it no longer is', async () => {
    const alerts = bench.add('alerts', { position: 0 });
    bench.add('flashes', { input: 'flashes', position: 0 });
    alerts.isAhead = true;
    expect(await bench.round()).toEqual(['flashes']);
    alerts.isAhead = false;
    expect(await bench.round()).toEqual(['alerts', 'flashes']);
  });

  test('waits as a replay too', async () => {
    bench.add('live', { position: 100 });
    bench.add('ann', { position: 50, owners: ['ann'] }).isAhead = true;
    bench.add('bob', { position: 0, owners: ['bob'] });
    expect(await bench.round(2)).toEqual(['live', 'bob', 'live', 'bob']);
  });

  test('is read if all are ahead', async () => {
    bench.add('alerts', { position: 0 }).isAhead = true;
    bench.add('flashes', { input: 'flashes', position: 0 }).isAhead = true;
    expect(await bench.round()).toEqual(['alerts', 'flashes']);
  });
});

describe('draining', () => {
  test('reads bounded inputs in turns, and none past its end', async () => {
    bench.add('a', { input: 'a', position: 0, end: 4, isBounded: true });
    bench.add('b', { input: 'b', position: 0, end: 2, isBounded: true });
    await bench.scheduler.drain(bench.cursors);
    expect(bench.turns.join('')).toBe('ababaa');
  });

  test('reads all the cursors of one input', async () => {
    bench.add('front', { position: 8, end: 10, isBounded: true });
    bench.add('back', { position: 0, end: 10, isBounded: true });
    await bench.scheduler.drain(bench.cursors);
    expect([bench.count('front'), bench.count('back')]).toEqual([2, 10]);
  });
});
