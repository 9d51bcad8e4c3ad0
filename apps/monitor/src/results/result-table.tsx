import { useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { clip, counted } from '../ui/format.js';
import { ResultDialog } from './result-dialog.js';
import { pathsOf, type ResultRow } from './rows.js';
import type { QueryRef } from './why.js';

const COLUMNS_MAX = 24;
const CELL_CHARACTERS_MAX = 60;

interface Props {
  readonly label: string;
  readonly rows: readonly ResultRow[];
  /** The query or subscription that the rows come from. */
  readonly subject: QueryRef;
  readonly stream: string;
}

/** The rows are one stop for the Tab key, and the arrow keys move among them. */
function moveFocus(event: KeyboardEvent): void {
  const row = (event.target as Element).closest('tr');
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector('button')?.focus();
}

/** A table of results. It stands still while it is scrolled or has the focus, so that a row can be read and picked. */
export function ResultTable({ label, subject, stream, ...props }: Props): ReactNode {
  const [held, setHeld] = useState<readonly ResultRow[]>();
  const [opened, setOpened] = useState<ResultRow>();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = held ?? props.rows;
  const paths = pathsOf(rows);
  const shown = paths.slice(0, COLUMNS_MAX);
  const release = (): void => {
    scroller.current?.scrollTo({ top: 0 });
    setHeld(undefined);
  };
  return (
    <>
      <div
        ref={scroller}
        className="table result-table"
        onScroll={({ currentTarget }) => setHeld(currentTarget.scrollTop > 0 ? rows : undefined)}
        onPointerDown={() => setHeld(rows)}
        onFocus={() => setHeld(rows)}
      >
        <table aria-label={label}>
          <thead>
            <tr>
              <th>#</th>
              {shown.map((path) => (
                <th key={path}>{clip(path, CELL_CHARACTERS_MAX)}</th>
              ))}
            </tr>
          </thead>
          <tbody onKeyDown={moveFocus}>
            {rows.map((row, i) => (
              <tr key={i}>
                <td>
                  <button className="plain" tabIndex={i === 0 ? 0 : -1} onClick={() => setOpened(row)}>
                    {row.number}
                  </button>
                </td>
                {shown.map((path) => (
                  <td key={path}>{clip(row.cells.get(path) ?? '', CELL_CHARACTERS_MAX)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p className="muted">
        {held && held[0] !== props.rows[0] ? (
          <button className="plain" onClick={release}>
            Show the newest results
          </button>
        ) : (
          "A result's number opens it, and tells why it passed."
        )}
        {paths.length > COLUMNS_MAX && ` The table leaves out ${counted(paths.length - COLUMNS_MAX, 'column')}.`}
      </p>
      {opened && <ResultDialog {...{ subject, stream }} row={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
