import { writeFileSync } from 'node:fs';
import { ByteWriter } from '#batch';

const HELD_BYTES_MAX = 32 * 1024;

/** A file of results. It is open only during a write, and small writes are buffered, so thousands cost little. */
export class OutputFile {
  readonly #held = new ByteWriter(1024);
  #flag = 'w';

  /** If `isLive` is set, nothing is buffered. */
  constructor(
    private readonly path: string,
    private readonly isLive: boolean,
  ) {}

  write(bytes: Buffer): void {
    if (!this.isLive && this.#held.length + bytes.length <= HELD_BYTES_MAX) return this.#held.append(bytes);
    if (this.#held.length > 0) this.flush();
    this.#store(bytes);
  }

  flush(): void {
    if (this.#held.length > 0 || this.#flag === 'w') this.#store(this.#held.view());
    this.#held.length = 0;
  }

  #store(bytes: Buffer): void {
    try {
      writeFileSync(this.path, bytes, { flag: this.#flag });
    } catch (error) {
      // Node names the file only in a failure to open it, so the path is added for the others.
      throw Object.assign(error as Error, { path: this.path });
    }
    this.#flag = 'a';
  }
}
