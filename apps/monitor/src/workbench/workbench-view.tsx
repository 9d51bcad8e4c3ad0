import { useRef, useState, type ReactNode } from 'react';
import { api, ask, json } from '../api/client.js';
import type { DescriptionAnswer, SubscriptionAnswer } from '../api/types.js';
import { useAction } from '../api/use-action.js';
import { keepDraft, readDraft } from '../hub/draft.js';
import { useHub } from '../hub/hub.js';
import { useResource } from '../hub/use-resource.js';
import { dialectOf } from '../languages/language.js';
import { hrefOf, useRoute } from '../navigation/route.js';
import { WhyCard } from '../results/why.js';
import { Choice } from '../ui/choice.js';
import { labelOf } from '../ui/format.js';
import { Card, Empty, ProblemNotice } from '../ui/parts.js';
import { BacktestCard } from './backtest-card.js';
import { streamsIn } from './completion.js';
import { Editor, type EditorHandle } from './editor.js';
import { examplesFor } from './examples.js';
import { PathTable } from './path-table.js';
import { PlanPicture } from './plan-picture.js';
import { useCheck, type QueryCheck, type EditorRequest } from './use-check.js';
import { useVocabulary } from './use-vocabulary.js';

type Settings = Required<Omit<EditorRequest, 'query'>>;

const FROM_OPTIONS = [
  ['now', 'Now'],
  ['start', 'The start'],
] as const;
const STRATEGY_OPTIONS = ['cost-based', 'shortest-path', 'conventional'].map((name) => [name, name] as const);

function SettingChoices(props: {
  readonly settings: Settings;
  readonly onChange: (settings: Settings) => void;
}): ReactNode {
  const { peers, links } = useHub().overview;
  const bind = (name: keyof Settings): { value: string; onChange: (value: string) => void } => ({
    value: props.settings[name],
    onChange: (value) => props.onChange({ ...props.settings, [name]: value }),
  });
  const peerOptions = peers.filter(({ state }) => state === 'up').map(({ id }) => [id, id] as const);
  return (
    <>
      <Choice label="From" options={FROM_OPTIONS} {...bind('from')} />
      {links.length > 0 && (
        <>
          <Choice label="At peer" options={[['', "the stream's"], ...peerOptions]} {...bind('peer')} />
          <Choice label="Strategy" options={STRATEGY_OPTIONS} {...bind('strategy')} />
        </>
      )}
    </>
  );
}

function CheckNotice({ check, query }: { readonly check: QueryCheck; readonly query: string }): ReactNode {
  if (check.problem) return <ProblemNotice problem={check.problem} />;
  if (!check.isCurrent) return <p className="notice">Ctrl+Space completes a name, and Ctrl+Enter subscribes.</p>;
  return (
    <p className="notice good" role="status">
      Valid {dialectOf(query) === 'sql' ? 'SQL' : 'WXQuery'}.
      {check.explanation?.route.reused && ' It would reuse a flow that is there.'}
    </p>
  );
}

export function WorkbenchView(): ReactNode {
  const [query, setQuery] = useState(readDraft);
  const [settings, setSettings] = useState<Settings>({ from: 'now', peer: '', strategy: 'cost-based' });
  const [browsed, setBrowsed] = useState<string>();
  const editor = useRef<EditorHandle>(null);
  const vocabulary = useVocabulary();
  const subscribing = useAction();
  const request = { query, ...settings, peer: settings.peer || undefined };
  const check = useCheck(request);
  const [, editedId] = useRoute();
  const edited = useHub().overview.subscriptions.find(({ id }) => id === editedId);
  const { streams } = vocabulary;
  const stream = browsed ?? streamsIn(query, streams).at(0) ?? streams.at(0);
  const description = useResource<DescriptionAnswer>(stream && api`streams/${stream}/description`, 20).answer;
  const examples = stream === undefined || !description ? [] : [...examplesFor(stream, description)];

  const change = (text: string): void => {
    keepDraft(text);
    setQuery(text);
  };
  const submit = (path: string, init: RequestInit): void =>
    subscribing.run(async () => location.assign(hrefOf('results', (await ask<SubscriptionAnswer>(path, init)).id)));
  const subscribe = (): void => submit(api`subscriptions`, json('POST', request));

  return (
    <div className="page halves">
      <div className="stack">
        <Card title="Query">
          <div className="row" role="group" aria-label="Examples">
            {examples.length > 0 && <span className="muted">Start from</span>}
            {examples.map(([title, text]) => (
              <button key={title} className="small" onClick={() => editor.current?.replace(text)}>
                {title}
              </button>
            ))}
          </div>
          <Editor
            ref={editor}
            initialText={query}
            problem={check.problem}
            vocabulary={vocabulary}
            onChange={change}
            onSubmit={subscribe}
          />
          <CheckNotice {...{ check, query }} />
          <div className="row">
            <SettingChoices settings={settings} onChange={setSettings} />
            <div className="row last" aria-busy={subscribing.isBusy}>
              {edited && (
                <button onClick={() => submit(api`subscriptions/${edited.id}`, json('PATCH', { query }))}>
                  Save as the query of {labelOf(edited)}
                </button>
              )}
              <button className="primary" onClick={subscribe} disabled={!query.trim()}>
                Subscribe
              </button>
            </div>
          </div>
          {!check.problem && check.isCurrent && <ProblemNotice problem={subscribing.problem} />}
        </Card>
        <BacktestCard query={query} />
        {query.trim() !== '' && <WhyCard subject={{ query }} />}
      </div>
      <div className="stack">
        <Card title="Explain" className={check.isCurrent || !check.explanation ? '' : 'stale'}>
          {check.explanation ? (
            <PlanPicture explanation={check.explanation} />
          ) : (
            <Empty title="The plan shows here as you type">
              It says where the query would run, and what it would reuse.
            </Empty>
          )}
        </Card>
        <Card
          title="Paths"
          tools={
            stream && (
              <Choice
                label="Stream"
                value={stream}
                options={streams.map((name) => [name, name])}
                onChange={setBrowsed}
              />
            )
          }
        >
          {description && <PathTable description={description} />}
          {!stream && (
            <Empty title="The hub has no stream yet">
              Publish one with <code>starglobe publish NAME FILE</code>.
            </Empty>
          )}
        </Card>
      </div>
    </div>
  );
}
