import { Injectable } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { Refusal, type PluginUpload } from '#control';
import { DEFAULT_SANDBOX, inspectPlugin, PLUGIN_LIMITS, PluginError, unpackFiles } from '#sandbox';
import { readAll } from '../http/validate.js';

const CHECKS = { atOnce: 2, waiting: 32 };

/** Checks packages, a few at a time, since each takes a sandbox of its own. */
@Injectable()
export class PackagesService {
  readonly #turns = new Semaphore(CHECKS.atOnce);
  #held = 0;

  async check(chunks: AsyncIterable<Uint8Array>, publisher: string): Promise<PluginUpload> {
    if (this.#held >= CHECKS.waiting)
      throw new Refusal(429, 'The gateway is checking all the packages that it can. Try again shortly.');
    this.#held++;
    try {
      const packed = await readAll(chunks, PLUGIN_LIMITS.packedBytes, 'A package');
      const manifest = await this.#turns.runExclusive(async () =>
        inspectPlugin(await unpackFiles(packed), DEFAULT_SANDBOX),
      );
      return { manifest, publisher, package: packed.toString('base64') };
    } catch (error) {
      throw error instanceof PluginError ? new Refusal(400, error.message) : error;
    } finally {
      this.#held--;
    }
  }
}
