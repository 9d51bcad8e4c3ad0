import { writeFileSync } from 'node:fs';

const HELD_BYTES_MAX = 32 * 1024;

/** It is open only while it is written, and small results wait for more, so that thousands of files cost little. */
export class OutputFile {
  #held: Buffer[] = [];
  #heldBytes = 0;
  #flag = 'w';

  /** A live one holds nothing back. */
  constructor(
    private readonly path: string,
    private readonly isLive: boolean,
  ) {}

  write(bytes: Buffer): void {
    this.#held.push(bytes);
    if ((this.#heldBytes += bytes.length) > HELD_BYTES_MAX || this.isLive) this.flush();
  }

  flush(): void {
    const [held, flag] = [this.#held, this.#flag];
    [this.#held, this.#heldBytes, this.#flag] = [[], 0, 'a'];
    if (held.length > 0 || flag === 'w')
      writeFileSync(this.path, held.length === 1 ? held[0] : Buffer.concat(held), { flag });
  }
}
