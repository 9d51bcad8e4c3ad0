const QUIET_MS = 500;
const REDRAW_MS = 100;
const BAR_CELLS = 24;

let isShown = false;

/** Erases the progress bar. Call it before writing anything else to the terminal. */
export function clearProgress(): void {
  if (isShown) process.stderr.write('\r\x1b[K');
  isShown = false;
}

/** Shows on a terminal how far a long read has come. */
export class ProgressBar {
  bytes = 0;
  items = 0;
  #nextDraw = Date.now() + QUIET_MS;

  /** `totalBytes` is Infinity for a pipe. */
  constructor(
    private readonly label: string,
    private readonly totalBytes: number,
  ) {}

  draw(): void {
    if (!process.stderr.isTTY || Date.now() < this.#nextDraw) return;
    this.#nextDraw = Date.now() + REDRAW_MS;
    isShown = true;
    const share = Math.min(1, this.bytes / this.totalBytes);
    const bar = Number.isFinite(this.totalBytes)
      ? `[${'#'.repeat(share * BAR_CELLS).padEnd(BAR_CELLS)}] ${Math.floor(share * 100)}% `
      : '';
    process.stderr.write(`\r\x1b[K${this.label} ${bar}${this.items.toLocaleString('en')} items`);
  }
}
