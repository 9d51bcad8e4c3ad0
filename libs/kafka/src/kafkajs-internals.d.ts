/* Types for the internals of kafkajs, which its own typings leave out. Its version is pinned for that reason. */

declare module 'kafkajs/src/broker' {
  import type ConnectionPool from 'kafkajs/src/network/connectionPool';

  interface Producer {
    transactionalId: string;
    producerId: string;
    producerEpoch: number;
  }

  class Broker {
    constructor(options: { connectionPool: ConnectionPool; logger: unknown; allowAutoTopicCreation: boolean });
    readonly connectionPool: ConnectionPool;
    /** The versions that the broker supports, by API key. They are known once it is connected. */
    readonly versions: Partial<Record<number, { maxVersion: number }>>;
    connect(): Promise<void>;
    apiVersions(): Promise<unknown>;
    metadata(topics: string[]): Promise<{
      brokers: { nodeId: number; host: string; port: number }[];
      topicMetadata: { topic: string; partitionMetadata: { partitionId: number; leader: number }[] }[];
    }>;
    findGroupCoordinator(request: {
      groupId: string;
      coordinatorType: number;
    }): Promise<{ coordinator: { host: string; port: number } }>;
    initProducerId(request: {
      transactionalId: string;
      transactionTimeout: number;
    }): Promise<Omit<Producer, 'transactionalId'>>;
    addPartitionsToTxn(request: Producer & { topics: { topic: string; partitions: number[] }[] }): Promise<unknown>;
    endTxn(request: Producer & { transactionResult: boolean }): Promise<unknown>;
    createTopics(request: { topics: object[]; timeout: number; validateOnly?: boolean }): Promise<unknown>;
    deleteTopics(request: { topics: string[]; timeout: number }): Promise<unknown>;
    describeConfigs(request: {
      resources: object[];
    }): Promise<{ resources: { configEntries: { configName: string; configValue: string }[] }[] }>;
    alterConfigs(request: { resources: object[] }): Promise<unknown>;
  }
  export = Broker;
}

declare module 'kafkajs/src/consumer/runner' {
  class Runner {
    readonly running: boolean;
    readonly fetchManager: { stop(): Promise<void> };
    fetch: (this: Runner, nodeId: string) => Promise<unknown[]>;
  }
  export = Runner;
}

declare module 'kafkajs/src/network/connectionPool' {
  import type { Socket } from 'node:net';

  interface Connection {
    readonly clientId: string;
    readonly socket: Socket;
    readonly requestQueue: {
      push(request: { entry: object; expectResponse: boolean; sendRequest(): void }): void;
      maybeThrottle(ms: number): void;
    };
    /** The bytes of the next answer that have arrived so far. */
    chunks: Buffer[];
    processData(bytes: Buffer): void;
    isAuthenticated(): boolean;
    authenticate(): Promise<void>;
    nextCorrelationId(): number;
  }

  class ConnectionPool {
    constructor(options: object);
    readonly pool: Connection[];
    getConnection(): Promise<Connection>;
    send<Data>(protocol: {
      request: unknown;
      response: { decode(raw: Buffer): Data; parse(data: Data): Data };
    }): Promise<Data>;
  }
  export = ConnectionPool;
}

declare module 'kafkajs/src/network/requestQueue' {
  class RequestQueue {
    readonly pending: unknown[];
    scheduleCheckPendingRequests: (this: RequestQueue) => void;
  }
  export = RequestQueue;
}

declare module 'kafkajs/src/protocol/encoder' {
  class Encoder {
    readonly buffer: Buffer;
    writeInt8(value: number): this;
    writeInt16(value: number): this;
    writeInt32(value: number): this;
    writeUVarInt(value: number): this;
    writeString(value: string): this;
    writeBuffer(value: Buffer): this;
  }
  export = Encoder;
}

declare module 'kafkajs/src/protocol/requests/produce/v7/response' {
  interface Answer {
    clientSideThrottleTime: number;
    topics: { topicName: string; partitions: { partition: number; baseOffset: string }[] }[];
  }
  const response: { decode(raw: Buffer): Promise<Answer>; parse(data: Answer): Answer };
  export = response;
}

declare module 'kafkajs/src/protocol/error' {
  export function createErrorFromCode(code: number): Error;
}
