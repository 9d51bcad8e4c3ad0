import type { Delivery } from '#control';
import { emailSink } from './email/email-sink.js';
import { kafkaSink } from './kafka/kafka-sink.js';
import type { SinkType } from './sink.js';
import { webhookSink } from './webhook/webhook-sink.js';

/** Every kind of delivery. A kind that is added to `Delivery` doesn't compile until it is listed here. */
const SINK_TYPES: { readonly [Own in Delivery as Own['type']]: SinkType<Own> } = {
  email: emailSink,
  kafka: kafkaSink,
  webhook: webhookSink,
};

export function sinkTypeOf({ type }: Delivery): SinkType<Delivery> {
  return SINK_TYPES[type];
}
