import { useState, type ReactNode } from 'react';
import { dropToken, hasToken } from '../api/client.js';
import type { ProblemDetails } from '../api/types.js';
import { ProblemNotice } from '../ui/parts.js';
import { keepDraft } from './draft.js';

interface Props {
  readonly problem?: ProblemDetails;
  readonly onSubmit: (token: string) => void;
}

export function TokenForm({ problem, onSubmit }: Props): ReactNode {
  const [token, setToken] = useState('');
  return (
    <form
      className="card token-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(token.trim());
      }}
    >
      <h2>This hub needs a token</h2>
      <p className="muted">
        Its operator makes them with <code>starglobe token create</code>. Yours needs the scope <code>read</code>. It is
        kept in this tab only.
      </p>
      <div className="row">
        <label className="grow">
          Token
          <input
            type="password"
            required
            autoFocus
            pattern="[ -~]+"
            title="A token has only ASCII characters."
            value={token}
            onChange={({ target }) => setToken(target.value)}
          />
        </label>
        <button className="primary">Unlock</button>
      </div>
      <ProblemNotice problem={problem} />
    </form>
  );
}

/** Drops the token and the draft, and reloads, so that nothing is left for the next person at this tab. */
function forgetToken(): void {
  dropToken();
  keepDraft('');
  location.reload();
}

export function ForgetButton(): ReactNode {
  return hasToken() && <button onClick={forgetToken}>Forget token</button>;
}
