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

  /** Returns what leaves the new scope. */
  enter(): () => void {
    const start = this.#shadowed.length;
    return () => {
      for (const [name, value] of this.#shadowed.splice(start).reverse()) {
        if (value === undefined) this.#values.delete(name);
        else this.#values.set(name, value);
      }
    };
  }
}
