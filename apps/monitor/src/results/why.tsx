import { useState, type FormEvent, type ReactNode } from 'react';
import { api, ask, json } from '../api/client.js';
import type { WhyAnswer } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { Badge, Card, ProblemNotice, Warnings } from '../ui/parts.js';
import { cellsOf } from './rows.js';
import { ValueTable } from './value-table.js';

const INDENT_PIXELS = 18;

/** Names the query that a question is about, by its text or by its subscription. */
export type QueryRef = { readonly query: string } | { readonly subscription: string };

function valuesOf({ text, values, count }: WhyAnswer['conditions'][number]['operands'][number]): string {
  if (count === 0) return `${text} is missing`;
  return `${text} is ${values.join(', ')}${count > values.length ? ` and ${count - values.length} more` : ''}`;
}

function Reasons({ verdict }: { readonly verdict: WhyAnswer }): ReactNode {
  const { stream, item, content, passed, conditions, next, warnings } = verdict;
  return (
    <>
      <p className={`notice ${passed ? 'good' : 'warn'}`} role="status">
        Item {item} of {stream} {passed ? 'passes' : 'does not pass'}
        {passed && next !== undefined && `, and goes on to: ${next}`}.
      </p>
      <ul className="listing conditions" aria-label="Conditions">
        {conditions.map(({ depth, text, holds, operands }, i) => (
          <li key={i} style={{ marginLeft: depth * INDENT_PIXELS }}>
            <Badge word={String(holds)} /> <code>{text}</code> <small>{operands.map(valuesOf).join('; ')}</small>
          </li>
        ))}
      </ul>
      <Warnings warnings={warnings} />
      {content !== undefined && (
        <details>
          <summary>The item</summary>
          <ValueTable cells={cellsOf(content)} />
        </details>
      )}
    </>
  );
}

function pickOf(text: string): { item?: number; where?: string } {
  if (text === '') return {};
  return /^\d+$/.test(text) ? { item: Number(text) } : { where: text };
}

export function Why({
  subject,
  initialItem = '',
}: {
  readonly subject: QueryRef;
  readonly initialItem?: string;
}): ReactNode {
  const [item, setItem] = useState(initialItem);
  const { answer, problem, isBusy, run } = useAction<WhyAnswer & { readonly subject: string }>();
  const asked = JSON.stringify(subject);
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    const request = json('POST', { ...subject, ...pickOf(item.trim()) });
    run(async () => ({ ...(await ask<WhyAnswer>(api`why`, request)), subject: asked }));
  };
  return (
    <>
      <form className="row" onSubmit={submit}>
        <label className="grow">
          Item, by its position or a condition
          <input value={item} placeholder="the newest" onChange={({ target }) => setItem(target.value)} />
        </label>
        <button aria-busy={isBusy}>Ask why</button>
      </form>
      <ProblemNotice problem={problem} />
      {answer?.subject === asked && <Reasons verdict={answer} />}
    </>
  );
}

export function WhyCard({ subject }: { readonly subject: QueryRef }): ReactNode {
  return (
    <Card title="Why does an item pass, or not?">
      <Why subject={subject} />
    </Card>
  );
}
