import type { FormEvent, ReactNode } from 'react';
import { useAction } from '../api/use-action.js';
import { ProblemNotice, Warnings } from '../ui/parts.js';

export const NAME_FIELD = {
  name: 'name',
  required: true,
  pattern: '[A-Za-z0-9][\\w.\\-]{0,127}',
  title: 'Up to 128 letters, digits, "_", "." and "-"',
};

/** `done` is a sentence that says what the hub has done. */
type Receipt = { readonly done: string; readonly warnings?: readonly string[] };

interface Props {
  /** The button's text. */
  readonly action: string;
  readonly children: ReactNode;
  readonly onSubmit: (text: (name: string) => string, file: File) => Promise<Receipt>;
}

export function UploadForm({ action, children, onSubmit }: Props): ReactNode {
  const { answer, problem, isBusy, run } = useAction<Receipt>();
  const submit = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    run(() => onSubmit((name) => fields.get(name) as string, fields.get('file') as File));
  };
  return (
    <>
      <form className="row" onSubmit={submit}>
        {children}
        <button className="primary" aria-busy={isBusy}>
          {action}
        </button>
      </form>
      <ProblemNotice problem={problem} />
      {answer && (
        <p className="notice good" role="status">
          {answer.done}
        </p>
      )}
      <Warnings warnings={answer?.warnings} />
    </>
  );
}

export function FileField({ label }: { readonly label: string }): ReactNode {
  return (
    <label className="grow">
      {label}
      <input type="file" name="file" required />
    </label>
  );
}

/** The field has no way to make something public, so that a new version never does so by default. */
export function PrivacyField(): ReactNode {
  return (
    <label>
      Privacy
      <select name="private">
        <option value="">as it is (a new one is open to all)</option>
        <option value="true">private</option>
      </select>
    </label>
  );
}

/** What `PrivacyField` adds to the parameters of an upload. */
export function privacyParameter(text: (name: string) => string): string {
  return text('private') ? '&private=true' : '';
}

/** The hub tells the format by the file's name and content; what the browser guesses is often wrong. */
export function withFile(method: string, file: File): RequestInit {
  return { method, body: file, headers: { 'content-type': 'application/octet-stream' } };
}
