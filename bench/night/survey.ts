import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Producer } from '../../libs/kafka/src/producer.js';
import { INPUT_PARTITIONS, type Broker } from '../kafka/broker.js';
import type { AlertMaker } from './alerts.js';
import { ALERT, SCHEMA_ID } from './schema.js';

export const SURVEY_TOPIC = 'lsst-alerts';
/** About this many alerts fill one of Kafka's batches. */
const ALERTS_PER_BATCH = 10;
const ALERTS_PER_SENDING = 200;
/** The last alert of each of the two partitions is among this many last alerts. */
export const LAST_ALERTS = INPUT_PARTITIONS * ALERTS_PER_BATCH;

/** The observatory's side: a topic of alerts, and the registry with their schema. */
export class Survey {
  readonly #registry = createServer(({ url }, response) => {
    if (url === `/schemas/ids/${SCHEMA_ID}`) response.end(JSON.stringify({ schema: JSON.stringify(ALERT) }));
    else response.writeHead(404).end();
  });
  /** How many alerts it has written, and their size. */
  sent = 0;
  sentBytes = 0;

  private constructor(
    private readonly broker: Broker,
    private readonly producer: Producer,
    private readonly maker: AlertMaker,
  ) {}

  static async open(broker: Broker, maker: AlertMaker): Promise<Survey> {
    await broker.create(SURVEY_TOPIC, INPUT_PARTITIONS);
    const survey = new Survey(broker, await Producer.open(broker.cluster, SURVEY_TOPIC), maker);
    await once(survey.#registry.listen(0, '127.0.0.1'), 'listening');
    return survey;
  }

  /** The settings with which a hub reads the topic. */
  get source(): object {
    const registry = `http://127.0.0.1:${(this.#registry.address() as AddressInfo).port}`;
    return { type: 'kafka', brokers: [this.broker.address], topics: [SURVEY_TOPIC], from: 'start', registry };
  }

  /** Writes the next alerts, which readers don't see before `commit`. */
  async write(count: number): Promise<void> {
    for (const end = this.sent + count; this.sent < end;) {
      const messages = Array.from({ length: Math.min(ALERTS_PER_SENDING, end - this.sent) }, () => {
        const number = this.sent++;
        const value = this.maker.messageOf(number);
        this.sentBytes += value.length;
        return { topic: SURVEY_TOPIC, partition: Math.floor(number / ALERTS_PER_BATCH) % INPUT_PARTITIONS, value };
      });
      await this.producer.send(messages);
    }
  }

  commit(): Promise<void> {
    return this.producer.commit();
  }

  close(): void {
    this.producer.close();
    this.#registry.close().closeAllConnections();
  }
}
