import type { Checkpoint } from './checkpoint.js';
import type { Subscriber } from './subscriber.js';

/** The subscribers that are at one position. They share each record's parse, and one entry in the checkpoint. */
export interface Cursor {
  readonly id: number;
  position: number;
  readonly subscribers: Set<Subscriber>;
}

/** A pipeline's cursors. One that reaches another's position merges with it, which is how a replay goes live. */
export class Cursors {
  readonly #byId = new Map<number, Cursor>();
  #lastId = 0;

  constructor(private readonly checkpoint: Checkpoint) {
    for (const [id, position] of checkpoint.takeAll<number>('cursor')) {
      this.#byId.set(Number(id), { id: Number(id), position, subscribers: new Set() });
      this.#lastId = Math.max(this.#lastId, Number(id));
    }
  }

  positionOf(id: number | undefined): number | undefined {
    return this.#byId.get(id ?? NaN)?.position;
  }

  /** The one that is furthest on, and the one that is furthest behind. Those between wait for that to pick them up. */
  due(): Cursor[] {
    const sorted = [...this.#byId.values()].sort((a, b) => b.position - a.position);
    return sorted.filter((_, index) => index === 0 || index === sorted.length - 1);
  }

  join(subscriber: Subscriber): void {
    const { saved } = subscriber;
    let cursor = this.#at(saved.position);
    if (!cursor) {
      cursor = { id: ++this.#lastId, position: saved.position, subscribers: new Set() };
      this.#byId.set(cursor.id, cursor);
      this.checkpoint.set(`cursor/${cursor.id}`, cursor.position);
    }
    cursor.subscribers.add(subscriber);
    this.#link(subscriber, cursor.id);
  }

  leave(subscriber: Subscriber): void {
    this.#byId.get(subscriber.saved.cursor ?? NaN)?.subscribers.delete(subscriber);
    this.#link(subscriber, undefined);
  }

  /** Returns false if the cursor has merged with another there. */
  advance(cursor: Cursor, position: number): boolean {
    const other = this.#at(position);
    cursor.position = position;
    this.checkpoint.set(`cursor/${cursor.id}`, position);
    if (!other) return true;
    for (const subscriber of cursor.subscribers) {
      if (subscriber.saved.last) continue;
      other.subscribers.add(subscriber);
      this.#link(subscriber, other.id);
    }
    this.#remove(cursor);
    return false;
  }

  /** Drops the subscribers that are done, and the cursors that nobody is at. */
  prune(): void {
    for (const cursor of this.#byId.values()) {
      for (const subscriber of cursor.subscribers) if (subscriber.saved.last) cursor.subscribers.delete(subscriber);
      if (cursor.subscribers.size === 0) this.#remove(cursor);
    }
  }

  #at(position: number): Cursor | undefined {
    return [...this.#byId.values()].find((cursor) => cursor.position === position);
  }

  #link(subscriber: Subscriber, cursor: number | undefined): void {
    if (subscriber.saved.cursor === cursor) return;
    subscriber.saved.cursor = cursor;
    subscriber.save();
  }

  #remove({ id }: Cursor): void {
    this.#byId.delete(id);
    this.checkpoint.set(`cursor/${id}`, undefined);
  }
}
