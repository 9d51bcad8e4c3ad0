import { Injectable } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { Refusal, type PluginUpload } from '#control';
import { inspectPlugin, PLUGIN_LIMITS, PluginError, unpackFiles } from '#sandbox';
import { GatewaySettings } from '../gateway-settings.js';
import { readAll } from '../http/read-all.js';

const CHECKS = { atOnce: 2, waiting: 32 };

/** Checks packages, a few at a time, since each takes a sandbox of its own. */
@Injectable()
export class PackagesService {
  readonly #sandboxes = new Semaphore(CHECKS.atOnce);
  #pending = 0;

  constructor(private readonly settings: GatewaySettings) {}

  async check(chunks: AsyncIterable<Uint8Array>, publisher: string): Promise<PluginUpload> {
    if (this.#pending >= CHECKS.waiting)
      throw new Refusal(429, 'The gateway is checking all the packages that it can. Try again shortly.');
    this.#pending++;
    try {
      const packed = await readAll(chunks, PLUGIN_LIMITS.packedBytes, 'A package');
      const manifest = await this.#sandboxes.runExclusive(async () =>
        inspectPlugin(await unpackFiles(packed), this.settings.sandbox),
      );
      return { manifest, publisher, package: packed.toString('base64') };
    } catch (error) {
      throw error instanceof PluginError ? new Refusal(400, error.message) : error;
    } finally {
      this.#pending--;
    }
  }
}
