import type { ReactNode } from 'react';
import { api } from '../api/client.js';
import type { DescriptionAnswer } from '../api/types.js';
import { useResource } from '../hub/use-resource.js';
import { isPlainPath } from '../languages/names.js';
import { lastStepOf, type ResultRow } from './rows.js';
import { ValueTable } from './value-table.js';
import { Why, type QueryRef } from './why.js';

const CLUES = { most: 4, characters: 80 };

interface Props {
  readonly row: ResultRow;
  readonly subject: QueryRef;
  readonly stream: string;
  readonly onClose: () => void;
}

/** Builds a condition that finds the item behind a result, from the values whose names the stream also has. */
function conditionFor(row: ResultRow, { paths }: DescriptionAnswer): string {
  const clues = [...row.cells].flatMap(([path, value]) => {
    const namesakes = paths.filter((field) => lastStepOf(field.path) === lastStepOf(path));
    const source = namesakes.length === 1 ? namesakes[0] : namesakes.find((field) => field.path === path);
    if (!source || !isPlainPath(source.path) || value.length > CLUES.characters || /[,&"]/.test(value)) return [];
    return `${source.path} = ${Number.isNaN(row.numberAt(path)) ? `"${value}"` : value}`;
  });
  return clues.slice(0, CLUES.most).join(' and ');
}

function showModal(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

export function ResultDialog({ row, subject, stream, onClose }: Props): ReactNode {
  const description = useResource<DescriptionAnswer>(api`streams/${stream}/description`, 60).answer;
  const condition = description && conditionFor(row, description);
  return (
    <dialog className="card" ref={showModal} aria-label={`Result ${row.number}`} onClose={onClose}>
      <header>
        <h2>Result {row.number}</h2>
        <button onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}>Close</button>
      </header>
      <ValueTable cells={row.cells} />
      {condition === '' && <p className="muted">None of its values is named as in the stream, so no item is sought.</p>}
      {condition && (
        <>
          <h3>The newest item with these values</h3>
          <Why subject={subject} initialItem={condition} />
        </>
      )}
    </dialog>
  );
}
