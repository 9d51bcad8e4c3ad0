import { hrefOf, replaceRoute, useRoute } from './route.js';

export type SelectionKind = 'peer' | 'link' | 'stream' | 'subscription' | 'rejection' | 'plugin';

/** What the tree, the graph and the details show together. It is kept in the page's address. */
export interface NetworkSelection {
  readonly kind: SelectionKind;
  readonly id: string;
}

export function useSelection(): NetworkSelection | undefined {
  const [, kind, id] = useRoute();
  return id === undefined ? undefined : { kind: kind as SelectionKind, id };
}

export function select(selection: NetworkSelection | undefined): void {
  replaceRoute('network', ...(selection ? [selection.kind, selection.id] : []));
}

export function hrefTo(kind: SelectionKind, id: string): string {
  return hrefOf('network', kind, id);
}

export function isSelected(selection: NetworkSelection | undefined, kind: SelectionKind, id: string): boolean {
  return selection?.kind === kind && selection.id === id;
}
