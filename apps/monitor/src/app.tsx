import { useEffect, useRef, type ReactNode } from 'react';
import { HubContext } from './hub/hub.js';
import { ForgetButton, TokenForm } from './hub/token-form.js';
import { useConnection, type Connection } from './hub/use-connection.js';
import { LibraryView } from './library/library-view.js';
import { hrefOf, useRoute } from './navigation/route.js';
import { NetworkView } from './network/network-view.js';
import { ResultsView } from './results/results-view.js';
import { SavingsView } from './savings/savings-view.js';
import { Empty } from './ui/parts.js';
import { WorkbenchView } from './workbench/workbench-view.js';

const VIEWS = [
  { step: 'network', title: 'Network', View: NetworkView },
  { step: 'savings', title: 'Savings', View: SavingsView },
  { step: 'query', title: 'Query', View: WorkbenchView },
  { step: 'results', title: 'Results', View: ResultsView },
  { step: 'library', title: 'Library', View: LibraryView },
];

const STATUS_TEXTS: Record<Connection['status'], string> = {
  connecting: 'Connecting',
  live: 'Live',
  locked: 'Locked',
  unreachable: 'Offline',
};

export function App(): ReactNode {
  const { status, problem, hub, isPaused, togglePause, unlock } = useConnection();
  const [step] = useRoute();
  const view = VIEWS.find((tab) => tab.step === step) ?? VIEWS[0];
  const main = useRef<HTMLElement>(null);
  const shown = status === 'live' && isPaused ? 'Paused' : STATUS_TEXTS[status];
  useEffect(() => void (document.title = `${view.title} · StarGlobe`), [view]);

  return (
    <>
      <button className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header className="masthead">
        <a className="brand" href={hrefOf('network')}>
          <img src="monitor/icon.svg" alt="" width="24" height="24" /> StarGlobe
        </a>
        <nav aria-label="Views">
          {VIEWS.map((tab) => (
            <a key={tab.step} href={hrefOf(tab.step)} aria-current={tab === view ? 'page' : undefined}>
              {tab.title}
            </a>
          ))}
          <a href="docs">API</a>
        </nav>
        <span className={`standing ${shown.toLowerCase()}`} role="status" aria-label="Connection">
          {shown}
        </span>
        <button onClick={togglePause} disabled={!hub}>
          {isPaused ? 'Resume updates' : 'Pause updates'}
        </button>
        <ForgetButton />
      </header>
      {status === 'unreachable' && (
        <p className="banner" role="alert">
          {problem?.detail} The monitor keeps trying{hub ? ', and shows what it last heard' : ''}.
        </p>
      )}
      <main ref={main} tabIndex={-1} aria-label={view.title}>
        {status === 'locked' ? (
          <TokenForm onSubmit={unlock} problem={problem} />
        ) : hub ? (
          <HubContext value={hub}>
            <view.View />
          </HubContext>
        ) : (
          <Empty title="Waiting for the hub" />
        )}
      </main>
    </>
  );
}
