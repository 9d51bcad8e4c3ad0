import { EventEmitter, once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { crc32 } from '@node-rs/crc32';
import { extract } from 'tar-stream';
import { noteSpent } from '#threads';
import type { Hub } from '../hub-processes.js';

/** Follows a subscription's whole alerts as the packets that they were, and keeps each one's checksum. */
export class PacketFollower {
  readonly checksums: number[] = [];
  readonly #events = new EventEmitter();

  private constructor(private readonly response: IncomingMessage) {
    const archive = extract();
    archive.on('entry', (_, file, next) => {
      let checksum = 0;
      file.on('data', (bytes: Buffer) => (checksum = crc32(bytes, checksum)));
      file.on('end', () => {
        this.checksums.push(checksum);
        this.#events.emit('packet');
        next();
      });
    });
    response.on('error', () => undefined).pipe(archive);
    // Without this, the client's own garbage collection takes a sixth of the machine from the hub.
    response.on('data', ({ length }: Buffer) => noteSpent(length));
  }

  static async connect(hub: Hub, subscription: string): Promise<PacketFollower> {
    const path = `/v1/subscriptions/${subscription}/results?format=tar&follow=true`;
    return new PacketFollower(await hub.open('GET', path, {}));
  }

  /** Waits until it has so many, and hangs up. */
  async read(count: number): Promise<void> {
    while (this.checksums.length < count) await once(this.#events, 'packet');
    this.response.destroy();
  }
}
