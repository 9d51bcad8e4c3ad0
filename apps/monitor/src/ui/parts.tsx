import type { ReactNode } from 'react';
import type { ProblemDetails } from '../api/types.js';

/** The words that a badge colours, by the colour's class. */
const TONES = Object.entries({
  good: ['up', 'running', 'true'],
  warn: ['draining', 'fallback', 'paused', 'slowed'],
  bad: ['stalled', 'failed', 'lost', 'false', 'rejected'],
  accent: ['reused', 'widened'],
});

export function Badge({ word }: { readonly word: string }): ReactNode {
  const tone = TONES.find(([, words]) => words.includes(word))?.[0] ?? 'plain';
  return <span className={`badge ${tone}`}>{word}</span>;
}

interface CardProps {
  readonly title: string;
  readonly tools?: ReactNode;
  readonly className?: string;
  readonly children: ReactNode;
}

export function Card({ title, tools, className = '', children }: CardProps): ReactNode {
  return (
    <section className={`card ${className}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { readonly title: string; readonly children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function ProblemNotice({ problem }: { readonly problem: ProblemDetails | undefined }): ReactNode {
  if (!problem) return undefined;
  const { line, column, detail } = problem;
  return (
    <p className="notice bad" role="alert">
      {line !== undefined && `Line ${line}${column === undefined ? '' : `, column ${column}`}: `}
      {detail}
    </p>
  );
}

/** Stands in for an answer that has not come. */
export function Pending({ problem }: { readonly problem: ProblemDetails | undefined }): ReactNode {
  return problem ? <ProblemNotice problem={problem} /> : <p className="muted">Asking the hub…</p>;
}

export function Warnings({ warnings = [] }: { readonly warnings?: readonly string[] }): ReactNode {
  return warnings.map((warning, i) => (
    <p key={i} className="notice warn">
      {warning}
    </p>
  ));
}

/** Lists names with their values, and leaves out those whose value is undefined. */
export function Facts({ facts }: { readonly facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

interface FigureProps {
  readonly name: string;
  readonly value: string;
  readonly note?: ReactNode;
}

export function Figure({ name, value, note }: FigureProps): ReactNode {
  return (
    <div className="figure" role="group" aria-label={name}>
      <span>{name}</span>
      <strong>{value}</strong>
      {note && <small>{note}</small>}
    </div>
  );
}

export function Code({ text }: { readonly text: string }): ReactNode {
  return <pre tabIndex={0}>{text}</pre>;
}

interface TableProps<Item> {
  readonly label: string;
  readonly entries: readonly Item[];
  /** For each column's heading, how to show an entry's cell. */
  readonly columns: Readonly<Record<string, (entry: Item) => ReactNode>>;
}

export function Table<Item>({ label, entries, columns }: TableProps<Item>): ReactNode {
  return (
    <div className="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {entries.map((entry, row) => (
            <tr key={row}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading}>{cell(entry)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
