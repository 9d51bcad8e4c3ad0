import { setImmediate } from 'node:timers/promises';
import type { ClientKafka } from '@nestjs/microservices';

type Send = ClientKafka['producer']['send'];
type Sending = Parameters<Send>[0];

/** The limit is well below what a broker takes in one batch. A larger message is sent alone. */
const BATCH_BYTES_MAX = 256 * 1024;

interface OpenBatch {
  readonly messages: Sending['messages'];
  readonly sent: ReturnType<Send>;
  bytes: number;
}

/** Wraps `send`, so that a topic's messages from one turn of the event loop share a request and keep their order. */
export function batchSends(send: Send): Send {
  const open = new Map<string, OpenBatch>();
  const openBatch = (sending: Sending): OpenBatch => {
    const messages: Sending['messages'] = [];
    const sent = setImmediate().then(() => {
      if (open.get(sending.topic)?.messages === messages) open.delete(sending.topic);
      return send({ ...sending, messages });
    });
    return { messages, sent, bytes: 0 };
  };
  return (sending) => {
    const bytes = sending.messages.reduce((sum, { value }) => sum + Buffer.byteLength(value ?? ''), 0);
    const latest = open.get(sending.topic);
    const batch = latest && latest.bytes + bytes <= BATCH_BYTES_MAX ? latest : openBatch(sending);
    open.set(sending.topic, batch);
    batch.messages.push(...sending.messages);
    batch.bytes += bytes;
    return batch.sent;
  };
}
