import { addAbortListener } from 'node:events';
import type { TopicPartition } from '#common';
import type { KafkaSource } from '#control';
import type { ParsedPart } from '#formats';
import { ForeignTopics, noteFailure, saslOf, type PartitionUpdate } from '#kafka';
import type { NamedHost } from '../../shared/reach.js';
import { sleepOrThrow } from '../../shared/sleep.js';
import { withoutPassword } from '../../shared/without-password.js';
import type { Fault, FeedContext, SourceBatch, SourceType } from '../feed.js';
import { KafkaMessageReader } from './kafka-message-reader.js';
import { KafkaPlaces } from './kafka-places.js';

const TROUBLES_SHOWN_MAX = 3;

/** What one fetch has brought from one partition, after parsing. */
interface ParsedFetch {
  readonly step: Omit<PartitionUpdate, 'messages' | 'losses'>;
  readonly parts: ParsedPart[];
  readonly faults: Fault[];
}

function positionOf({ topic, partition }: TopicPartition, first: number, last = first): string {
  return `topic ${topic}, partition ${partition}, ${first === last ? `offset ${first}` : `offsets ${first} to ${last}`}`;
}

/** Parses fetched messages. It changes no place in the checkpoint, so it may run while a commit is under way. */
async function parseFetches(stretches: readonly PartitionUpdate[], reader: KafkaMessageReader): Promise<ParsedFetch[]> {
  const read: ParsedFetch[] = [];
  for (const { messages, losses, ...step } of stretches) {
    const { parts, rejected } = await reader.read(messages);
    const faults = [
      ...losses.map(({ first, last, ...loss }) => ({ ...loss, position: positionOf(step, first, last) })),
      ...rejected.map(({ message, reason }) => ({
        position: positionOf(step, message.offset),
        reason,
        bytes: message.value ?? undefined,
      })),
    ];
    read.push({ step, parts, faults });
  }
  return read;
}

function cautionsOf({ troubles }: ForeignTopics, { cautions }: KafkaPlaces): string[] {
  const more = troubles.length - TROUBLES_SHOWN_MAX;
  return [...cautions, ...troubles.slice(0, TROUBLES_SHOWN_MAX), ...(more > 0 ? [`${more} more partitions wait`] : [])];
}

export async function* feedFromKafka(
  source: KafkaSource,
  { checkpoint, reading, reach, stop }: FeedContext,
): AsyncGenerator<SourceBatch> {
  const { brokers, tls, ca, login, from } = source;
  const sasl = login && saslOf(login, reach.fetch);
  const settings = { brokers, ssl: tls && { ca }, sasl, locate: reach.locate };
  const topics = new ForeignTopics(settings, from === 'start' ? 'start' : 'end');
  const listener = addAbortListener(stop, () => topics.close());
  const places = new KafkaPlaces(source, checkpoint);
  const reader = new KafkaMessageReader(source.preset, reading);
  const readOn = async (): Promise<ParsedFetch[]> => parseFetches(await topics.read(places.placeOf), reader);
  const advance = (read: readonly ParsedFetch[]): SourceBatch => {
    for (const { step } of read) places.advance(step);
    return {
      parts: read.flatMap(({ parts }) => parts),
      faults: read.flatMap(({ faults }) => faults),
      lag: places.lag,
      cautions: cautionsOf(topics, places),
    };
  };
  try {
    for (;;) {
      places.choose(await topics.partitions());
      const verified = advance(await parseFetches(await topics.follow(places.partitions, places.placeOf), reader));
      const isIdle = places.partitions.length === 0;
      // Each source batch resets the back-off, so one is yielded before a fetch only if there is something to store.
      if (isIdle || checkpoint.hasChanges) yield verified;
      if (isIdle) await sleepOrThrow(topics.nextRefreshMs - Date.now(), stop);
      for (let ahead = isIdle ? undefined : readOn(); ahead;) {
        const sourceBatch = advance(await ahead);
        ahead = Date.now() < topics.nextRefreshMs ? readOn() : undefined;
        // If the commit fails, nobody awaits the read that is under way.
        ahead?.catch(() => undefined);
        yield sourceBatch;
      }
    }
  } catch (error) {
    if (login) noteFailure(login, error);
    throw error;
  } finally {
    listener[Symbol.dispose]();
    topics.close();
  }
}

function hostsOf({ brokers, registry, login }: KafkaSource): NamedHost[] {
  const urls = Object.entries({ registry, 'login.tokenUrl': login?.tokenUrl });
  return [
    ...brokers.map((broker): NamedHost => ['brokers', broker.slice(0, broker.lastIndexOf(':'))]),
    ...urls.flatMap(([member, url]): NamedHost[] => (url === undefined ? [] : [[member, new URL(url).hostname]])),
  ];
}

export const kafkaSource: SourceType<KafkaSource> = {
  feed: feedFromKafka,
  settings: ({ read, registry }) => ({ read, registry }),
  hosts: hostsOf,
  origin: ({ preset }) => ({ preset }),
  withoutSecrets: (source) => ({
    ...source,
    login: source.login && { ...source.login, password: undefined },
    registry: source.registry && withoutPassword(source.registry),
  }),
};
