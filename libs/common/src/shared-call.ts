/** Runs one call at a time. Those who ask during one share the next, so no answer is older than its question. */
export class SharedCall<Result> {
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<Result> | undefined;

  constructor(private readonly call: () => Promise<Result>) {}

  ask(): Promise<Result> {
    if (this.#next) return this.#next;
    const next = this.#last.then(() => {
      this.#next = undefined;
      return this.call();
    });
    this.#next = next;
    this.#last = next.catch(() => undefined);
    return next;
  }
}
