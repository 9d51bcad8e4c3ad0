import type { Logger } from 'pino';

/** A class, so that it can be injected by its type. */
export abstract class GatewaySettings {
  abstract readonly host: string;
  abstract readonly port: number;
  abstract readonly token?: string;
  abstract readonly version: string;
  abstract readonly logger: Logger;
}
