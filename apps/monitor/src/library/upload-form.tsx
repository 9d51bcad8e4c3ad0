import type { FormEvent, ReactNode } from 'react';
import { useAction } from '../api/use-action.js';
import { Trouble, Warnings } from '../ui/parts.js';

export const NAME_FIELD = {
  name: 'name',
  required: true,
  pattern: '[A-Za-z0-9][\\w.\\-]{0,127}',
  title: 'Up to 128 letters, digits, "_", "." and "-"',
};

interface Props {
  readonly action: string;
  /** The fields. */
  readonly children: ReactNode;
  /** Resolves to a sentence that says what was done. */
  readonly onSubmit: (
    text: (name: string) => string,
    file: File,
  ) => Promise<{ done: string; warnings?: readonly string[] }>;
}

export function UploadForm({ action, children, onSubmit }: Props): ReactNode {
  const { answer, problem, isBusy, run } = useAction<Awaited<ReturnType<Props['onSubmit']>>>();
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
      <Trouble problem={problem} />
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

/** It can't open what is private, so that a new version doesn't do so by default. */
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
