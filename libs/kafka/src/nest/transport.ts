import { randomUUID } from 'node:crypto';
import {
  ClientKafka,
  Server,
  ServerKafka,
  type CustomTransportStrategy,
  type KafkaOptions,
  type MessageHandler,
} from '@nestjs/microservices';
import type { Logger } from 'pino';
import { firstValueFrom, map, Subject, tap, throwError, type Observable } from 'rxjs';
import { batchSends } from './batch-sends.js';
import { kafkaClientConfig, type KafkaSettings } from '../connections/client-config.js';
import { SessionSupervisor, type SessionHealth, type TransportSession } from './session-supervisor.js';

type Consumer = ClientKafka['consumer'];

/** Encrypts requests and their replies. Events are sent as they are. */
interface RequestCipher {
  encryptRequest(request: object): Buffer;
  decryptReply(message: Buffer): unknown;
  reply(message: Buffer, answer: (request: unknown) => Promise<unknown>): Promise<Buffer>;
}

function topicOf({ cluster }: KafkaSettings, pattern: string): string {
  return `${cluster}.${pattern}`;
}

/** Rotates the brokers for each attempt, since kafkajs waits for ever on a first broker that connects but is silent. */
function rotated(settings: KafkaSettings, attempt: number): KafkaSettings {
  const { brokers } = settings;
  return { ...settings, brokers: brokers.map((_, index) => brokers[(index + attempt) % brokers.length]) };
}

/** Each session gets its own consumer group, so it sees every new message and never waits for a dead member. */
function optionsOf(settings: KafkaSettings): NonNullable<KafkaOptions['options']> {
  const retry = { retries: 1, initialRetryTime: 100, restartOnFailure: () => Promise.resolve(false) };
  return {
    postfixId: '',
    client: { ...kafkaClientConfig(settings), retry, logCreator: () => () => {} },
    consumer: {
      groupId: `${settings.cluster}.control.${randomUUID()}`,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: 3000,
      heartbeatInterval: 6000,
      retry,
    },
    producer: { allowAutoTopicCreation: false, createPartitioner: () => () => 0 },
    run: { autoCommit: false },
    send: { acks: 1 },
  };
}

/** Reports the consumer's fetches and crashes as the session's health. */
function watch(consumer: Consumer, health: SessionHealth): void {
  // Fetches are timed for each broker, since the idle fetchers would hide one that hangs.
  const fetches = new Map<number, () => void>();
  consumer.on(consumer.events.FETCH_START, ({ payload: { nodeId } }) => {
    // The session counts as working only after a fetch, since the consumer has found the topic's end only by then.
    setTimeout(() => health.beat(), 100);
    if (!fetches.has(nodeId)) fetches.set(nodeId, health.expectAnswer());
  });
  consumer.on(consumer.events.FETCH, ({ payload: { nodeId } }) => {
    fetches.get(nodeId)?.();
    fetches.delete(nodeId);
  });
  consumer.on(consumer.events.CRASH, ({ payload }) => health.fail(payload.error.message));
}

class ServerSession extends ServerKafka {
  constructor(
    settings: KafkaSettings,
    handlers: ReadonlyMap<string, MessageHandler>,
    cipher: RequestCipher,
    private readonly health: SessionHealth,
  ) {
    super(optionsOf(settings));
    for (const [pattern, handler] of handlers) {
      const encrypted = (message: Buffer): Promise<Buffer> =>
        cipher.reply(message, (request) => firstValueFrom(this.transformToObservable(handler(request))));
      this.addHandler(topicOf(settings, pattern), handler.isEventHandler ? handler : encrypted, handler.isEventHandler);
    }
  }

  override bindEvents(consumer: Consumer): Promise<void> {
    const { producer } = this;
    if (producer) producer.send = batchSends(producer.send.bind(producer));
    watch(consumer, this.health);
    return super.bindEvents(consumer);
  }

  /** Returns without waiting for the handler, so that a slow request delays no heartbeat. */
  override handleMessage(payload: Parameters<ServerKafka['handleMessage']>[0]): Promise<void> {
    super.handleMessage(payload).catch((error: Error) => this.health.fail(error.message));
    return Promise.resolve();
  }

  override sendMessage(...reply: Parameters<ServerKafka['sendMessage']>): ReturnType<ServerKafka['sendMessage']> {
    const sending = super.sendMessage(...reply).finally(this.health.expectAnswer());
    sending.catch((error: Error) => this.health.fail(error.message));
    return sending;
  }
}

/** Nest's Kafka server, with the cluster's prefix on its topics and a session that is replaced whenever it fails. */
export class KafkaServer extends Server implements CustomTransportStrategy {
  #sessions: SessionSupervisor<TransportSession> | undefined;

  constructor(
    private readonly settings: KafkaSettings,
    private readonly cipher: RequestCipher,
    private readonly log: Logger,
  ) {
    super();
  }

  listen(done: () => void): void {
    this.#sessions = new SessionSupervisor(this.log, (health, attempt) => {
      const server = new ServerSession(rotated(this.settings, attempt), this.getHandlers(), this.cipher, health);
      return {
        start: () => server.listen((error) => error && health.fail((error as Error).message)),
        close: () => server.close(),
      };
    });
    done();
  }

  close(): void {
    this.#sessions?.close();
  }

  on(): void {}

  unwrap<Inner>(): Inner {
    return this.#sessions as Inner;
  }
}

class ClientSession extends ClientKafka {
  constructor(
    settings: KafkaSettings,
    requestPattern: string,
    readonly health: SessionHealth,
  ) {
    super(optionsOf(settings));
    this.subscribeToResponseOf(topicOf(settings, requestPattern));
  }

  async start(): Promise<void> {
    const producer = await this.connect();
    const send = batchSends(producer.send.bind(producer));
    producer.send = (record) => send(record).finally(this.health.expectAnswer());
  }

  override bindTopics(): Promise<void> {
    watch(this.consumer, this.health);
    return super.bindTopics();
  }
}

/** Nest's Kafka client, with the cluster's prefix on its topics and a session that is replaced whenever it fails. */
export class KafkaClient {
  /** Emits the error of each request that fails, which includes a reply that can't be decrypted. */
  readonly failures = new Subject<unknown>();
  readonly #sessions: SessionSupervisor<ClientSession>;

  constructor(
    private readonly settings: KafkaSettings,
    private readonly cipher: RequestCipher,
    logger: Logger,
    requestPattern: string,
  ) {
    this.#sessions = new SessionSupervisor(
      logger,
      (health, attempt) => new ClientSession(rotated(settings, attempt), requestPattern, health),
    );
  }

  get ready(): Promise<void> {
    return this.#sessions.ready;
  }

  send(pattern: string, message: object): Observable<unknown> {
    const request = this.cipher.encryptRequest(message);
    return this.#using((session) => session.send(topicOf(this.settings, pattern), request)).pipe(
      map((reply) => this.cipher.decryptReply(reply as Buffer)),
      tap({ error: (error) => this.failures.next(error) }),
    );
  }

  emit(pattern: string, message: object): Observable<unknown> {
    return this.#using((session) => session.emit(topicOf(this.settings, pattern), message));
  }

  close(): void {
    this.#sessions.close();
  }

  #using(use: (session: ClientSession) => Observable<unknown>): Observable<unknown> {
    const session = this.#sessions.current;
    if (!session) return throwError(() => new Error("Kafka can't be reached"));
    return use(session).pipe(tap({ error: (error: Error) => session.health.fail(String(error.message)) }));
  }
}
