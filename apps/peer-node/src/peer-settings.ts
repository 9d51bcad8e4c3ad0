import type { Logger } from 'pino';
import type { Transport } from '#control';
import type { SchemaSource } from '#formats';
import type { SandboxSettings } from '#sandbox';
import type { PipelineThreads } from './threads/pipeline-threads.js';

/** This is a class so that Nest can inject it by its type. */
export abstract class PeerSettings {
  abstract readonly id: string;
  abstract readonly labels: readonly string[];
  /** The site whose Kafka brokers are local to the peer, if it has one. */
  abstract readonly site?: string;
  /** The roots within which sources may watch folders. */
  abstract readonly folders: readonly string[];
  /** Where the operator keeps the schemas of Confluent-framed Avro. */
  abstract readonly schemas?: SchemaSource;
  abstract readonly logger: Logger;
  abstract readonly transport: Transport;
  abstract readonly sandbox: SandboxSettings;
  abstract readonly threads: PipelineThreads;
}
