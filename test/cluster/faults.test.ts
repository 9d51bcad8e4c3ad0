import { resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Command, eventually, runAlone } from '../support/command.js';
import { byStar, queriesOn, readings, seededRandom } from '../support/feed.js';
import { Cluster, createTopics, services } from './support/cluster.js';
import { consume, produceLines } from './support/kcat.js';

const FAULTS = Number(process.env.FAULTS ?? 14);
const SEED = Number(process.env.SEED ?? 1);
const PEERS = ['a', 'b', 'c'];
const LOOPS = [...'abcdef'].map((name) => `for $${name} in (1, 2, 3, 4, 5, 6, 7, 8, 9)`).join(' ');
/** Now and then it takes long enough to be isolated, and in between it is cheap enough to return. */
const COSTLY = `for $w in stream("whole") |count 3| return if (sum($w/n) mod 6000 < 20) then count(${LOOPS} return sum($w/n)) else sum($w/n)`;
const STREAMS = {
  whole: { settings: {}, queries: [...queriesOn('whole'), COSTLY] },
  split: { settings: { partitions: 3, key: 'star' }, queries: queriesOn('split').slice(0, 2) },
};

const random = seededRandom(SEED);
const pick = <Member>(members: Member[]) => members[random(members.length)];
const cluster = new Cluster({
  ...services.settings,
  NODE_OPTIONS: `--require ${resolve('test/support/end-workers.cjs')}`,
});
let isOver = false;
afterAll(() => void (isOver = true));
const SURVEY = `survey-${cluster.name}`;

/** Publishes in order, through any gateway, and repeats each request with its key until it is acknowledged. */
class Feed {
  acknowledged = 0;
  isStopping = false;
  readonly done;

  constructor(readonly stream: string) {
    this.done = this.#run();
  }

  async #run() {
    for (let request = 0; ; await setTimeout(100)) {
      const from = this.acknowledged;
      const size = 1 + ((this.acknowledged * 31) % 19);
      const gateway = cluster.gateways[request++ % cluster.gateways.length];
      const answer = await gateway
        .call('POST', `/v1/streams/${this.stream}/items`, readings(from, from + size), {
          'idempotency-key': String(from),
        })
        .catch(() => undefined);
      // The request that a thread was working on when it ended gets 500.
      const isRefused = answer?.status === 503 || /thread has failed/.test(answer?.json?.detail);
      if (answer && !isRefused) expect(answer.json).toEqual({ accepted: size });
      if (answer?.status === 200) this.acknowledged += size;
      if (answer?.status === 200 && this.isStopping) return;
    }
  }
}

/** Writes to someone else's topic. A message may get there twice or not at all, so the topic says what was sent. */
class Survey {
  isStopping = false;
  readonly done = this.#run();

  async #run() {
    const broker = services.kafka.address;
    for (let from = 0; !this.isStopping && !isOver; from += 20, await setTimeout(300))
      await produceLines(broker, SURVEY, readings(from, from + 20)).catch(() => undefined);
  }
}

async function endWorkers(roles: string[]) {
  for (const role of roles) {
    // A process that is still starting would be killed by the signal.
    await cluster.role(role).says(/reached the optimizer|listening/);
    cluster.role(role).child.kill('SIGUSR2');
  }
}

async function restart(role: string, signal: NodeJS.Signals, downMs: number) {
  await cluster.role(role).kill(signal);
  await setTimeout(random(downMs));
  cluster.start(role);
}

async function pause(role: string) {
  cluster.role(role).child.kill('SIGSTOP');
  await setTimeout(500 + random(9000));
  cluster.role(role).child.kill('SIGCONT');
}

function leader() {
  return (
    ['optimizer', 'standby'].find((role) =>
      /"leading"[^\n]*\n(?:.*placed a pipeline.*\n)*$/.test(cluster.role(role).stderr),
    ) ?? 'optimizer'
  );
}

const KINDS: [string, () => Promise<unknown>][] = [
  ['kill a peer', () => restart(pick(PEERS), 'SIGKILL', 9000)],
  ['pause a peer', () => pause(pick(PEERS))],
  ["end the peers' workers", () => endWorkers(PEERS)],
  ["end a gateway's workers", () => endWorkers([`gateway-${random(2)}`])],
  ['kill the optimizer', () => restart(leader(), 'SIGKILL', 2000)],
  ['kill a gateway', () => restart(`gateway-${random(2)}`, 'SIGKILL', 2000)],
  ['restart the broker', () => services.kafka.stop('SIGKILL').then(() => services.kafka.start())],
  ['restart Postgres', () => services.postgres.stop('SIGQUIT').then(() => services.postgres.start())],
  ['stop a peer', () => restart(pick(PEERS), 'SIGTERM', 1000)],
  ['pause a gateway', () => pause(`gateway-${random(2)}`)],
  ['pause the optimizer', () => pause(leader())],
];

/** Every kind once in each round, and the peers' faults twice, in a seeded order. */
function* schedule() {
  for (;;)
    for (const round = [...KINDS, ...KINDS.slice(0, 3)]; round.length > 0;)
      yield round.splice(random(round.length), 1)[0];
}

test(
  `through ${FAULTS} faults (seed ${SEED}), every acknowledged item's results arrive once and in order`,
  async () => {
    await cluster.launch(PEERS, ['--allow-private-targets']);
    await Promise.all([
      cluster.addGateway(),
      cluster.start('standby', ['optimizer', '--allow-private-targets']).says(/standing by/),
    ]);
    const { api } = cluster;
    const subscriptions: { stream: string; query: string; id: string }[] = [];
    for (const [stream, { settings, queries }] of Object.entries(STREAMS)) {
      await api.ok('PUT', `/v1/streams/${stream}`, settings);
      for (const query of queries) subscriptions.push({ stream, query, id: await api.subscribe(query) });
    }
    await createTopics([SURVEY]);
    await api.ok('PUT', '/v1/sources/fed', {
      type: 'kafka',
      brokers: [services.kafka.address],
      topics: [SURVEY],
      from: 'start',
    });
    const delivered = [];
    for (const query of queriesOn('fed').slice(0, 2)) {
      const { id, deliveries } = await api.ok('POST', '/v1/subscriptions', {
        query,
        from: 'start',
        deliver: [{ type: 'kafka' }],
      });
      delivered.push({ query, id, topic: deliveries[0].topic });
    }
    const survey = new Survey();
    const follower = new Command(['subscribe', '--id', subscriptions[1].id, '--format', 'ndjson', '--url', api.url]);
    const feeds = Object.keys(STREAMS).map((stream) => new Feed(stream));
    await eventually(() => expect(follower.stdout).not.toBe(''));

    /** Waits until both streams take new items and all of those so far have been read. Returns how long that took. */
    async function recover() {
      const start = Date.now();
      const before = feeds.map((feed) => feed.acknowledged);
      for (const [i, feed] of feeds.entries()) {
        const { id } = subscriptions.find(({ stream }) => stream === feed.stream)!;
        await eventually(
          async () => expect((await api.ok('GET', `/v1/subscriptions/${id}`)).seen).toBeGreaterThan(before[i]),
          120_000,
        );
      }
      return Date.now() - start;
    }

    const counts: Record<string, number> = {};
    const faults: ReturnType<typeof schedule> = schedule();
    let longestRecoveryMs = 0;
    for (let fault = 0; fault < FAULTS; fault++) {
      const [kind, inject] = faults.next().value!;
      counts[kind] = (counts[kind] ?? 0) + 1;
      await inject();
      // Now and then the next fault strikes while the hub is still recovering.
      if (random(3) > 0) longestRecoveryMs = Math.max(longestRecoveryMs, await recover());
    }
    await recover();

    for (const feed of feeds) feed.isStopping = true;
    await Promise.all(feeds.map((feed) => feed.done));
    for (const { stream } of feeds) await eventually(() => api.ok('POST', `/v1/streams/${stream}/end`));
    let results = 0;
    for (const { stream, query, id } of subscriptions) {
      const expected = await runAlone(
        query,
        stream,
        readings(0, feeds.find((feed) => feed.stream === stream)!.acknowledged),
      );
      const arrange = stream === 'split' ? byStar : (text: string) => text.split('\n');
      expect(arrange(await api.results(id))).toEqual(arrange(expected));
      if (id === subscriptions[1].id) expect(await follower.ended).toMatchObject({ status: 0, stdout: expected });
      results += expected.split('\n').length - 1;
    }
    survey.isStopping = true;
    await survey.done;
    const sent = String(await consume(services.kafka.address, SURVEY));
    await api.shows('/v1/sources/fed', { accepted: sent.split('\n').length - 1 });
    await api.ok('POST', '/v1/streams/fed/end');
    for (const { query, id, topic } of delivered) {
      const expected = await runAlone(query, 'fed', sent);
      expect(await api.results(id)).toBe(expected);
      await api.reaches(id, { deliveries: [{ state: 'ended' }] });
      expect(String(await consume(services.kafka.address, topic))).toBe(expected);
      results += expected.split('\n').length - 1;
    }
    expect([...cluster.roles].filter(([, role]) => role.child.exitCode !== null)).toEqual([]);
    process.stderr.write(
      `${JSON.stringify({ counts, items: feeds.map((feed) => feed.acknowledged), results, longestRecoveryMs })}\n`,
    );
  },
  120_000 + FAULTS * 40_000,
);
