import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { cacheFolder } from '../../services/kafka.js';
import { runTool } from '../../services/processes.js';
import type { Broker } from './broker.js';
import { lineOf, type Query } from './queries.js';

/** npm runs scripts from the project's root. */
const POM = resolve('bench/peers/pom.xml');
const SOURCES = resolve('bench/peers/src/main/java/peers');
const JAVA_OPTIONS = ['-Xms3g', '-Xmx3g', '-XX:+UseParallelGC', '-Dorg.slf4j.simpleLogger.defaultLogLevel=error'];

export const PEERS = { 'Kafka Streams': 'StreamsPeer', Flink: 'FlinkPeer' } as const;
export type PeerName = keyof typeof PEERS;
export const PEER_NAMES = Object.keys(PEERS) as PeerName[];

interface Job {
  readonly input: string;
  /** The peer runs a thread for each partition. */
  readonly partitions: number;
  readonly encoding: 'json' | 'binary';
  readonly commitMs: number;
  readonly queries: readonly Query[];
  readonly topics: readonly string[];
}

/** Builds the Java peers if that has not been done yet. */
function classPath(): string {
  const built = cacheFolder('peers', [POM, ...readdirSync(SOURCES).map((name) => join(SOURCES, name))]);
  if (!existsSync(built)) {
    runTool('mvn', [
      '--batch-mode',
      '--quiet',
      '--file',
      POM,
      `-Doutput=${built}.new`,
      'compile',
      'dependency:copy-dependencies',
    ]);
    renameSync(`${built}.new`, built);
  }
  return `${join(built, 'classes')}:${join(built, 'dependency', '*')}`;
}

/** Makes the job's input, and runs it in a JVM. `use` gets a function that has the peer publish a file. */
export async function withPeer<Result>(
  name: PeerName,
  { input, partitions, encoding, commitMs, queries, topics }: Job,
  { broker, folder }: { broker: Broker; folder: string },
  use: (publish: (file: string) => void) => Promise<Result>,
): Promise<Result> {
  const list = join(folder, 'queries.txt');
  writeFileSync(list, queries.map((query, index) => lineOf(query, topics[index])).join('\n'));
  await broker.create(input, partitions);
  const job = [broker.address, input, String(partitions), encoding, String(commitMs), list];
  const options = [...JAVA_OPTIONS, `-Djava.io.tmpdir=${folder}`, '-cp', classPath()];
  const peer = spawn('java', [...options, `peers.${PEERS[name]}`, ...job], {
    cwd: folder,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  const exit = once(peer, 'exit');
  try {
    const failure = exit.then(() => Promise.reject(new Error(`${name} has failed`)));
    return await Promise.race([use((file) => peer.stdin.write(`${file}\n`)), failure]);
  } finally {
    peer.kill('SIGKILL');
    await exit;
  }
}
