import type Broker from 'kafkajs/src/broker';
import { decodeBatch, splitBatches } from '../batches/decode-batch.js';
import { fetchPartitions } from '../protocol/fetch.js';
import {
  UNRESOLVED_OFFSET,
  fingerprintOf,
  type LogState,
  type FetchPosition,
  type MessageFingerprint,
} from './fetch-position.js';
import type { ListedPartition } from '../protocol/list-partitions.js';
import { listEpochEnds, listOffsets } from '../protocol/offset-requests.js';
import { keyOf } from '../partitions.js';
import { NONE } from '../protocol/wire.js';

export interface AssignedPartition extends ListedPartition {
  readonly position: FetchPosition;
}

/** Fingerprints the message at an offset. Returns undefined if it is unreadable, or has expired or been compacted. */
async function fingerprintAt(
  broker: Broker,
  partition: ListedPartition,
  offset: number,
): Promise<MessageFingerprint | undefined> {
  const [{ bytes }] = await fetchPartitions(broker, [{ ...partition, offset }], { maxBytes: 1, seesUncommitted: true });
  const first = splitBatches(bytes).at(0);
  const batch = first && (await decodeBatch(first).catch(() => undefined));
  const message = batch?.messages.find((own) => own.offset === offset);
  return message && fingerprintOf(message);
}

/** Asks the partitions' leader for what `validatePosition` needs. The answers are in the order of the targets. */
export async function askLogStates(
  broker: Broker,
  targets: readonly AssignedPartition[],
): Promise<(LogState | Error)[]> {
  const withEpochs = targets.flatMap((own) =>
    own.position.epoch === undefined ? [] : { ...own, epoch: own.position.epoch },
  );
  const answers = await Promise.all([
    listOffsets(broker, targets, 'start'),
    listOffsets(broker, targets, 'stableEnd'),
    listOffsets(broker, targets, 'end'),
    listEpochEnds(broker, withEpochs),
  ]);
  const stateOf = async (target: AssignedPartition): Promise<LogState | Error> => {
    const own = answers.map((byKey) => byKey.get(keyOf(target)));
    const error = own.find((answer) => answer?.error)?.error;
    if (error) return error;
    const [start, stableEnd, end, epochEnd] = own;
    if (!start || !stableEnd || !end) return new Error('its leader has left it out of an answer');
    const { position } = target;
    const offset =
      position.witness?.offset ?? (position.offset === UNRESOLVED_OFFSET.end ? stableEnd.offset : position.offset) - 1;
    const needsFingerprint = target.topicId === undefined || position.witness !== undefined;
    const isStored = start.offset <= offset && offset < end.offset;
    return {
      start: start.offset,
      stableEnd: stableEnd.offset,
      end: end.offset,
      epochEnd: epochEnd?.offset === NONE ? undefined : epochEnd,
      fingerprint: needsFingerprint && isStored ? await fingerprintAt(broker, target, offset) : undefined,
    };
  };
  const states: (LogState | Error)[] = [];
  for (const target of targets) states.push(await stateOf(target));
  return states;
}
