import type { ReactNode } from 'react';
import type { Problem } from '../api/types.js';

type Tone = 'good' | 'warn' | 'bad' | 'accent' | 'plain';

const STATE_TONES = new Map<string, Tone>([
  ['up', 'good'],
  ['running', 'good'],
  ['true', 'good'],
  ['draining', 'warn'],
  ['fallback', 'warn'],
  ['paused', 'warn'],
  ['slowed', 'warn'],
  ['stalled', 'bad'],
  ['failed', 'bad'],
  ['lost', 'bad'],
  ['false', 'bad'],
  ['rejected', 'bad'],
  ['reused', 'accent'],
  ['widened', 'accent'],
]);

export function Badge({ word }: { readonly word: string }): ReactNode {
  return <span className={`badge ${STATE_TONES.get(word) ?? 'plain'}`}>{word}</span>;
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

export function Trouble({ problem }: { readonly problem: Problem | undefined }): ReactNode {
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
export function Pending({ problem }: { readonly problem: Problem | undefined }): ReactNode {
  return problem ? <Trouble problem={problem} /> : <p className="muted">Asking the hub…</p>;
}

export function Warnings({ warnings = [] }: { readonly warnings?: readonly string[] }): ReactNode {
  return warnings.map((warning, i) => (
    <p key={i} className="notice warn">
      {warning}
    </p>
  ));
}

/** Facts without a value are left out. */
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

interface ChoiceProps<Value> {
  readonly label: string;
  readonly value: Value;
  /** Each value, with its words. */
  readonly options: readonly (readonly [Value, string])[];
  readonly onChange: (value: Value) => void;
}

export function Choice<Value extends string>({ label, value, options, onChange }: ChoiceProps<Value>): ReactNode {
  return (
    <label className="choice">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value as Value)}>
        {options.map(([own, words]) => (
          <option key={own} value={own}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

interface TableProps<Entry> {
  readonly label: string;
  readonly entries: readonly Entry[];
  /** By heading. */
  readonly columns: Readonly<Record<string, (entry: Entry) => ReactNode>>;
}

export function Table<Entry>({ label, entries, columns }: TableProps<Entry>): ReactNode {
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
