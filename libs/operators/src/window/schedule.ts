import { Heap } from './heap.js';
import type { WindowGroup } from './window-group.js';

interface DueWindow {
  readonly index: number;
  readonly group: WindowGroup;
}

function precedes(a: DueWindow, b: DueWindow): boolean {
  return a.index === b.index ? a.group.keyText < b.group.keyText : a.index < b.index;
}

/** A heap of groups by their next window and then their key, so that closing a window needs no look at the others. */
export class Schedule {
  readonly #heap = new Heap(precedes);

  /** Call this whenever a group's next window has changed. Its outdated entries are skipped later. */
  add(group: WindowGroup): void {
    this.#heap.add({ index: group.nextWindow, group });
  }

  /** Takes the first group that has items in a window up to `index`. */
  takeDue(index: number): WindowGroup | undefined {
    while (this.#heap.first && this.#heap.first.index <= index) {
      const first = this.#heap.takeFirst() as DueWindow;
      if (first.index === first.group.nextWindow) return first.group;
    }
    return undefined;
  }
}
