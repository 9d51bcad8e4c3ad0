import type { Logger } from 'pino';
import type { SchemaSource } from '#formats';
import type { SandboxSettings } from '#sandbox';

/** The gateway's configuration. It is a class so that Nest can inject it by its type. */
export abstract class GatewaySettings {
  abstract readonly host: string;
  abstract readonly port: number;
  /** The operator's token, which may do everything. */
  abstract readonly token?: string;
  abstract readonly maxConnections: number;
  /** The memory that the gateway and its threads may use together. */
  abstract readonly memoryBytes: number;
  /** The memory budget of the whole process, which on an embedded hub runs the other roles too. */
  abstract readonly processMemoryBytes: number;
  abstract readonly version: string;
  /** The addresses below which plans may fetch packages, each with a slash at its end. */
  abstract readonly codebases: readonly string[];
  /** Where the operator keeps the schemas of Confluent-framed Avro. */
  abstract readonly schemas?: SchemaSource;
  /** The sandbox in which plugins are checked when they are published, and run for backtests. */
  abstract readonly sandbox: SandboxSettings;
  abstract readonly logger: Logger;
}
