import { Heap } from './heap.js';
import type { WindowGroup } from './window-group.js';

interface DueWindow {
  readonly index: number;
  readonly group: WindowGroup;
}

function precedes(a: DueWindow, b: DueWindow): boolean {
  return a.index === b.index ? a.group.keyText < b.group.keyText : a.index < b.index;
}

/** Lanes by their next window and then their key, in a heap, so that closing a window needs no look at the others. */
export class Schedule {
  readonly #heap = new Heap(precedes);

  /** Call whenever a lane's next window has changed. Entries that this outdates are skipped later. */
  add(group: WindowGroup): void {
    this.#heap.add({ index: group.nextWindow, group });
  }

  /** Takes the first lane that has items in a window up to `index`. */
  takeDue(index: number): WindowGroup | undefined {
    while (this.#heap.first && this.#heap.first.index <= index) {
      const first = this.#heap.takeFirst() as DueWindow;
      if (first.index === first.group.nextWindow) return first.group;
    }
    return undefined;
  }
}
