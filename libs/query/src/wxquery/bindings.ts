/** Names in nested scopes. Leaving a scope undoes its bindings, so that no binding has to copy the others. */
export class Bindings<Value> {
  readonly #values = new Map<string, Value>();
  readonly #shadowed: [name: string, value: Value | undefined][] = [];

  get(name: string): Value | undefined {
    return this.#values.get(name);
  }

  names(): string[] {
    return [...this.#values.keys()];
  }

  set(name: string, value: Value): void {
    this.#shadowed.push([name, this.#values.get(name)]);
    this.#values.set(name, value);
  }

  /** Starts a scope, and returns the mark that `leave` takes to end it. */
  enter(): number {
    return this.#shadowed.length;
  }

  leave(mark: number): void {
    while (this.#shadowed.length > mark) {
      const [name, value] = this.#shadowed.pop() as [string, Value | undefined];
      if (value === undefined) this.#values.delete(name);
      else this.#values.set(name, value);
    }
  }
}
