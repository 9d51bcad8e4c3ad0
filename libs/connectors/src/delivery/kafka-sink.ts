import { PLAIN_BYTES_MAX } from '#common';
import type { DeliverySpec, KafkaDelivery } from '#control';
import type { PlainMessage } from '#log';
import { Undeliverable } from '#notify';
import type { Checkpoint } from '#runtime';
import type { ValueReader } from '../value-reader.js';
import { bodyWriter } from './bodies.js';
import { heldBackHeader, type Sink } from './sink.js';

const MESSAGES_PER_COMMIT = 5000;

/** Its messages join the commit that moves the delivery's position, so each is in the topic exactly once. */
export function kafkaSink(
  delivery: KafkaDelivery,
  { topic = '', layout }: DeliverySpec,
  values: ValueReader,
  checkpoint: Checkpoint,
): Sink<PlainMessage> {
  const bodyOf = bodyWriter(delivery.format, layout);
  const keyOf = delivery.key === undefined ? undefined : values.of(delivery.key);
  return {
    lettersMax: MESSAGES_PER_COMMIT,
    write: (result) => {
      const { bytes: value, mediaType } = bodyOf(result);
      const key = keyOf?.(result.batch, result.row) || undefined;
      if (value.length + Buffer.byteLength(key ?? '') > PLAIN_BYTES_MAX)
        throw new Undeliverable(`it is larger than ${PLAIN_BYTES_MAX / 2 ** 20} MB`);
      return { topic, key, value, headers: { 'content-type': mediaType, 'starglobe-result': String(result.number) } };
    },
    send: ({ letters: [first, ...others], heldBack }) => {
      checkpoint.publish({ ...first, headers: { ...first.headers, ...heldBackHeader(heldBack) } });
      for (const message of others) checkpoint.publish(message);
      return Promise.resolve(undefined);
    },
  };
}
