import { PLAIN_BYTES_MAX } from '#common';
import type { KafkaDelivery } from '#control';
import type { PlainMessage } from '#log';
import { Undeliverable } from '#notify';
import { bodyWriter } from '../content/bodies.js';
import { heldBackHeader, type Sink, type SinkContext, type SinkType } from '../sink.js';

const MESSAGES_PER_COMMIT = 5000;

function openSink(delivery: KafkaDelivery, { spec, values, checkpoint }: SinkContext): Sink<PlainMessage> {
  const { topic = '', layout } = spec;
  const bodyOf = bodyWriter(delivery.format, layout);
  const keyOf = delivery.key === undefined ? undefined : values.of(delivery.key);
  return {
    messagesMax: MESSAGES_PER_COMMIT,
    write: (result) => {
      const { bytes: value, mediaType } = bodyOf(result);
      const key = keyOf?.(result.batch, result.row) || undefined;
      if (value.length + Buffer.byteLength(key ?? '') > PLAIN_BYTES_MAX)
        throw new Undeliverable(`it is larger than ${PLAIN_BYTES_MAX / 2 ** 20} MB`);
      return { topic, key, value, headers: { 'content-type': mediaType, 'starglobe-result': String(result.number) } };
    },
    send: ({ messages: [first, ...others], heldBack }) => {
      checkpoint.publish({ ...first, headers: { ...first.headers, ...heldBackHeader(heldBack) } });
      for (const message of others) checkpoint.publish(message);
      return Promise.resolve(undefined);
    },
  };
}

/** The messages join the commit that moves the delivery's position, so each is in the topic exactly once. */
export const kafkaSink: SinkType<KafkaDelivery> = {
  open: openSink,
  hosts: () => [],
  uses: ({ key }) => ({ paths: { key } }),
  target: ({ topic }) => ({ topic }),
  withoutSecrets: (delivery) => ({ ...delivery }),
  isTransactional: true,
};
