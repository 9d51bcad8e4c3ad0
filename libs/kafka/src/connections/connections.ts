import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { connect as connectSecurely } from 'node:tls';
import { Kafka, type ISocketFactory } from 'kafkajs';
import Broker from 'kafkajs/src/broker';
import ConnectionPool from 'kafkajs/src/network/connectionPool';
import { AnswerFrames } from './answer-frames.js';
import { kafkaClientConfig, type KafkaSettings } from './client-config.js';

/** How long a broker may be silent while a request waits. An answer that keeps coming may take any time. */
export const REQUEST_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 60_000;

/** The connection broke or fell silent, so the request may or may not have taken effect. */
export class ConnectionLost extends Error {}

/** One connection to one broker. Once it is broken, it is replaced and never reopened. */
class BrokerConnection {
  isBroken = false;
  readonly #broker: Broker;
  readonly #opening: Promise<void>;
  readonly #waiting = new Set<(error: Error) => void>();
  readonly #silenceTimers = new Set<NodeJS.Timeout>();
  #socket: Socket | undefined;

  constructor(
    private readonly address: string,
    settings: KafkaSettings,
  ) {
    const config = kafkaClientConfig(settings);
    const logger = new Kafka(config).logger();
    let lookup: LookupFunction | undefined;
    const socketFactory: ISocketFactory = ({ host, port, ssl, onConnect }) => {
      const onread = new AnswerFrames({
        onBytes: () => this.#silenceTimers.forEach((timer) => timer.refresh()),
        onFrame: (frame) => {
          const [connection] = connectionPool.pool;
          connection.processData(frame);
          // kafkajs keeps the empty rest of the frame, and would copy the next one to join them.
          connection.chunks = [];
        },
        onFault: (reason) => this.break(reason),
      });
      const target = { host, port, lookup, onread };
      const servername = isIP(host) ? undefined : host;
      this.#socket = ssl ? connectSecurely({ ...target, servername, ...ssl }, onConnect) : connect(target, onConnect);
      return this.#socket
        .setNoDelay()
        .setKeepAlive(true, KEEP_ALIVE_MS)
        .on('error', (error: NodeJS.ErrnoException) => this.break(error.message, error.code))
        .on('close', () => this.break('the connection was closed'));
    };
    const colon = address.lastIndexOf(':');
    const endpoint = { host: address.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(address.slice(colon + 1)) };
    const connectionPool = new ConnectionPool({
      ...config,
      ...endpoint,
      logger,
      socketFactory,
      requestTimeout: REQUEST_TIMEOUT_MS,
    });
    // kafkajs would open a second connection for fetches, and more than once if several start together.
    connectionPool.pool[1] = connectionPool.pool[0];
    this.#broker = new Broker({ connectionPool, logger, allowAutoTopicCreation: false });
    this.#opening = Promise.resolve(settings.locate?.(endpoint.host)).then((located) => {
      lookup = located;
      return this.isBroken ? Promise.reject(new ConnectionLost(`${address}: closed`)) : this.#broker.connect();
    });
    this.#opening.catch((error: Error) => setImmediate(() => this.break(error.message)));
  }

  request<Answer>(send: (broker: Broker) => Promise<Answer>): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.break('no answer came'), REQUEST_TIMEOUT_MS);
      this.#silenceTimers.add(timer);
      this.#waiting.add(reject);
      void this.#opening
        .then(() => send(this.#broker))
        .then(resolve, reject)
        .finally(() => {
          clearTimeout(timer);
          this.#silenceTimers.delete(timer);
          this.#waiting.delete(reject);
        });
    });
  }

  /** Closes the connection and fails its requests. They are retriable, unless a certificate was not trusted. */
  break(reason: string, code = ''): void {
    this.isBroken = true;
    for (const fail of this.#waiting)
      fail(new (/CERT|UNABLE_TO_VERIFY/.test(code) ? Error : ConnectionLost)(`${this.address}: ${reason}`));
    this.#waiting.clear();
    for (const timer of this.#silenceTimers) clearTimeout(timer);
    this.#silenceTimers.clear();
    this.#socket?.destroy();
  }
}

/** One connection to each broker. A broker answers a connection's requests in order, so slow callers need their own. */
export class Connections {
  readonly #links = new Map<string, BrokerConnection>();
  #isClosed = false;

  constructor(private readonly settings: KafkaSettings) {}

  request<Answer>(address: string, send: (broker: Broker) => Promise<Answer>): Promise<Answer> {
    if (this.#isClosed) return Promise.reject(new Error('the log is closed'));
    let link = this.#links.get(address);
    if (!link || link.isBroken) this.#links.set(address, (link = new BrokerConnection(address, this.settings)));
    return link.request(send);
  }

  close(): void {
    this.#isClosed = true;
    for (const link of this.#links.values()) link.break('the log is closed');
  }
}
