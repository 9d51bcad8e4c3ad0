import type { Extent } from '../../log.js';
import { CHUNK_BYTES } from '../records/chunks.js';
import {
  messageKey,
  PAGE_ENTRIES,
  type TreeEntry,
  type TreeHead,
  type IndexValues,
  type RecordBoundary,
} from './result-format.js';
import type { ResultIndex } from './result-index.js';
import type { MessageAddress, ResultStore } from './result-store.js';

const PAGE_BYTES = 1024;

/** An entry of the tree, with the running totals that follow from where it stands. */
export interface TreeNode {
  readonly level: number;
  readonly start: RecordBoundary;
  readonly end: RecordBoundary;
  readonly storedMs: number;
  /** How many records the topic had before this node. */
  readonly recordsBefore: number;
  readonly addresses: readonly MessageAddress[];
}

interface TreeWalk {
  /** The records in order. A page appears among them if it could not be read, since compaction has removed it. */
  readonly records: readonly TreeNode[];
  /** The pages that led to the records. */
  readonly pages: readonly TreeNode[];
  /** The first node that was not wanted. */
  readonly next?: TreeNode;
}

/** One logical topic's records, as the index had them at one moment. */
export class ResultTree {
  readonly head: TreeHead;
  readonly pages: IndexValues['pages'];
  readonly start: RecordBoundary;

  constructor(
    index: ResultIndex,
    readonly id: string,
  ) {
    this.head = index.get('head', id) ?? { base: 0, end: { position: 0, bytes: 0 }, records: [] };
    this.pages = index.get('pages', id) ?? [];
    this.start = index.get('start', id) ?? { position: this.head.base, bytes: 0 };
  }

  get extent(): Extent {
    const { end, closing } = this.head;
    return {
      start: this.start.position,
      end: end.position,
      bytes: end.bytes - this.start.bytes,
      closing: closing === undefined ? undefined : Buffer.from(closing, 'base64'),
    };
  }

  /**
   * Finds the records from a position on, with one read of the store for each level. It stops before the first node
   * that is not wanted. The second argument of `isWanted` is the node that holds the position.
   */
  async walk(
    store: ResultStore,
    position: number,
    isWanted: (node: TreeNode, first: TreeNode) => boolean,
  ): Promise<TreeWalk> {
    const levels = [this.head.records, ...this.pages];
    const top = levels.flatMap((entries, level) => entries.map((entry) => ({ entry, level })));
    let nodes = this.#toNodes(top.sort((a, b) => a.entry[0] - b.entry[0]));
    let next: TreeNode | undefined;
    const opened: TreeNode[] = [];
    for (let level = this.pages.length; ; level--) {
      nodes = nodes.filter(({ end }) => end.position > position);
      const firstUnwanted = nodes.findIndex((node) => !isWanted(node, nodes[0]));
      if (firstUnwanted >= 0) [next] = nodes.splice(firstUnwanted);
      if (level === 0) return { records: nodes, pages: opened, next };
      const addresses = nodes.flatMap((node) => (node.level === level ? node.addresses : []));
      const values = await store.read(this.id, addresses);
      nodes = nodes.flatMap((node) => {
        const value = values.get(node.addresses[0].key);
        if (!value) return node;
        opened.push(node);
        const children = (JSON.parse(String(value)) as TreeEntry[]).map((entry) => ({ entry, level: level - 1 }));
        return this.#toNodes(children, node.start.bytes, node.recordsBefore);
      });
    }
  }

  #toNodes(entries: readonly { entry: TreeEntry; level: number }[], bytesBefore = 0, recordsBefore = 0): TreeNode[] {
    return entries.map(({ entry: [first, count, bytes, storedMs, ...offsets], level }) => {
      const node = {
        level,
        start: { position: first, bytes: bytesBefore },
        end: { position: first + count, bytes: bytesBefore + bytes },
        storedMs,
        recordsBefore,
        addresses: offsets.map((offset, chunk) => ({
          offset,
          key: messageKey(this.id, level, first, chunk),
          bytes: level === 0 ? Math.min(bytes, CHUNK_BYTES) : PAGE_BYTES,
        })),
      };
      bytesBefore += bytes;
      recordsBefore += PAGE_ENTRIES ** level;
      return node;
    });
  }
}
