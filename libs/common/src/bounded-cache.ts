/** Things that equal keys can share. It only saves work, so past its size it starts afresh. */
export class BoundedCache<Value extends object> {
  readonly #byKey = new Map<string, Value>();

  constructor(private readonly sizeMax: number) {}

  get(key: string, make: () => Value): Value {
    let value = this.#byKey.get(key);
    if (value) return value;
    if (this.#byKey.size >= this.sizeMax) this.#byKey.clear();
    this.#byKey.set(key, (value = make()));
    return value;
  }
}
