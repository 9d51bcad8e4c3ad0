/** A binary heap. `precedes` says which of two elements comes out first. */
export class Heap<Element> {
  readonly #elements: Element[] = [];

  constructor(private readonly precedes: (a: Element, b: Element) => boolean) {}

  get first(): Element | undefined {
    return this.#elements[0];
  }

  add(element: Element): void {
    const elements = this.#elements;
    let at = elements.length;
    while (at > 0) {
      const parent = (at - 1) >>> 1;
      if (!this.precedes(element, elements[parent])) break;
      elements[at] = elements[parent];
      at = parent;
    }
    elements[at] = element;
  }

  takeFirst(): Element | undefined {
    const elements = this.#elements;
    const first = this.first;
    const last = elements.pop();
    if (last === undefined || elements.length === 0) return first;
    let at = 0;
    for (let child = 1; child < elements.length; child = 2 * at + 1) {
      if (child + 1 < elements.length && this.precedes(elements[child + 1], elements[child])) child++;
      if (!this.precedes(elements[child], last)) break;
      elements[at] = elements[child];
      at = child;
    }
    elements[at] = last;
    return first;
  }
}
