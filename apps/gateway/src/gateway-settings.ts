import type { Logger } from 'pino';
import type { SchemaSource } from '#formats';
import type { SandboxSettings } from '#sandbox';

/** A class, so that it can be injected by its type. */
export abstract class GatewaySettings {
  abstract readonly host: string;
  abstract readonly port: number;
  /** The operator's. */
  abstract readonly token?: string;
  abstract readonly maxConnections: number;
  /** What the gateway and its threads may hold together. */
  abstract readonly memoryBytes: number;
  /** The budget of its whole process, which on an embedded hub has the other roles too. */
  abstract readonly processMemoryBytes: number;
  abstract readonly version: string;
  /** The addresses below which plans may fetch packages, each with a slash at its end. */
  abstract readonly codebases: readonly string[];
  /** Where the operator keeps the schemas of Confluent-framed Avro. */
  abstract readonly schemas?: SchemaSource;
  /** For loading the plugins that are published. */
  abstract readonly sandbox: SandboxSettings;
  abstract readonly logger: Logger;
}
