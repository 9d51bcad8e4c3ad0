import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { select, useSelection, type SelectionKind } from '../navigation/selection.js';
import { formatCount } from '../ui/format.js';
import { Badge } from '../ui/parts.js';
import type { Branch, Leaf } from './branches.js';

const ROW_PIXELS = 28;
const PAGE_ROWS = 10;

interface TreeRow {
  readonly key: string;
  readonly branch: Branch;
  readonly leaf?: Leaf;
}

interface Props {
  readonly branches: readonly Branch[];
  /** The subscriptions that share something with the selected one. */
  readonly related?: ReadonlySet<string>;
}

function rowsOf(branches: readonly Branch[], isOpen: (kind: SelectionKind) => boolean, filter: string): TreeRow[] {
  const matches = ({ text, more, badge, id }: Leaf): boolean =>
    filter === id || [text, more, badge].some((words) => words?.toLowerCase().includes(filter));
  return branches.flatMap((branch) => [
    { key: branch.kind, branch },
    ...(isOpen(branch.kind) ? branch.leaves : [])
      .filter((leaf) => filter === '' || matches(leaf))
      .map((leaf) => ({ key: `${branch.kind}/${leaf.id}`, branch, leaf })),
  ]);
}

function RowContent({ row: { branch, leaf } }: { readonly row: TreeRow }): ReactNode {
  const { text, more, note, badge }: Omit<Leaf, 'id'> = leaf ?? {
    text: branch.title,
    note: formatCount(branch.count ?? branch.leaves.length),
  };
  return (
    <>
      <span className="words" title={more}>
        {text} <span className="muted">{more}</span>
      </span>
      {badge ? <Badge word={badge} /> : <span className="muted">{note}</span>}
    </>
  );
}

/** Lists everything in the hub, so that the keyboard reaches all that the graph has. It draws only visible rows. */
export function Tree({ branches, related }: Props): ReactNode {
  const selection = useSelection();
  const selected = selection && `${selection.kind}/${selection.id}`;
  const [closed, setClosed] = useState<readonly SelectionKind[]>(['link', 'plugin']);
  const [filter, setFilter] = useState('');
  const [cursor, setCursor] = useState(selected);
  const [followed, setFollowed] = useState<string>();
  if (followed !== selected) {
    setFollowed(selected);
    setCursor(selected ?? cursor);
    setClosed(closed.filter((kind) => kind !== selection?.kind));
  }

  const isOpen = (kind: SelectionKind): boolean => filter !== '' || !closed.includes(kind);
  const rows = rowsOf(branches, isOpen, filter.trim().toLowerCase());
  const at = Math.max(
    0,
    rows.findIndex(({ key }) => key === cursor),
  );
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PIXELS,
    overscan: 5,
  });
  useEffect(() => list.scrollToIndex(at), [list, at]);

  const toggle = ({ kind }: Branch): void =>
    setClosed(closed.includes(kind) ? closed.filter((other) => other !== kind) : [...closed, kind]);
  const moveTo = (index: number): void => {
    const { key, branch, leaf } = rows[Math.max(0, Math.min(rows.length - 1, index))];
    setCursor(key);
    if (leaf) select({ kind: branch.kind, id: leaf.id });
  };
  const activate = (index: number): void => {
    moveTo(index);
    if (!rows[index].leaf) toggle(rows[index].branch);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { branch, leaf } = rows[at];
    const actions: Record<string, (() => unknown) | undefined> = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      PageDown: () => moveTo(at + PAGE_ROWS),
      PageUp: () => moveTo(at - PAGE_ROWS),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      ArrowRight: () => leaf ?? (isOpen(branch.kind) ? moveTo(at + 1) : toggle(branch)),
      ArrowLeft: () => (leaf ? setCursor(branch.kind) : isOpen(branch.kind) && toggle(branch)),
      Enter: () => activate(at),
      ' ': () => activate(at),
      Escape: () => select(undefined),
    };
    const action = event.altKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  };

  return (
    <section className="card tree-card" aria-label="Contents of the hub">
      <input
        type="search"
        aria-label="Filter the tree"
        placeholder="Filter"
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
      />
      <div
        ref={scroller}
        className="tree"
        role="tree"
        aria-label="The hub"
        aria-activedescendant={`tree-row-${at}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div role="none" style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const { key, branch, leaf } = rows[index];
            return (
              <div
                key={key}
                id={`tree-row-${index}`}
                role="treeitem"
                aria-level={leaf ? 2 : 1}
                aria-expanded={leaf ? undefined : isOpen(branch.kind)}
                aria-selected={key === selected}
                className={`${index === at ? 'cursor' : ''} ${leaf && related?.has(leaf.id) ? 'related' : ''}`}
                style={{ top: start, height: ROW_PIXELS }}
                onClick={() => activate(index)}
              >
                <RowContent row={rows[index]} />
              </div>
            );
          })}
        </div>
      </div>
    </section>
  );
}
