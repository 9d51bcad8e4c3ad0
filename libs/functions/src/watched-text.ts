/** A search for a fixed text is this many times quicker than one instruction of a pattern. */
const FIXED_SEARCH_SPEEDUP = 8;

/** A string that notes how much of it RE2 reads, since RE2 doesn't report its effort. */
export class WatchedText extends String {
  #reach = 0;
  #searched = 0;

  constructor(private readonly text: string) {
    super(text);
  }

  override charCodeAt(index: number): number {
    if (index > this.#reach) this.#reach = index;
    return this.text.charCodeAt(index);
  }

  override indexOf(sought: string, from = 0): number {
    const index = this.text.indexOf(sought, from);
    this.#searched += (index < 0 ? this.text.length : index) - from;
    return index;
  }

  /** The effort that the latest search has spent on text after its match, which the next will read again. */
  takeExcess(matchEnd: number, instructions: number): number {
    const excess = Math.max(0, this.#reach - matchEnd) * instructions + this.#searched / FIXED_SEARCH_SPEEDUP;
    this.#reach = this.#searched = 0;
    return excess;
  }
}
