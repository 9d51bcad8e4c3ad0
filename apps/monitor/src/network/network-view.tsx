import type { ReactNode } from 'react';
import { api, askAll } from '../api/client.js';
import type { ExplanationAnswer, FlowAnswer, PluginAnswer } from '../api/types.js';
import { useHub } from '../hub/hub.js';
import { useResource } from '../hub/use-resource.js';
import { useSelection } from '../navigation/selection.js';
import { Headline } from '../savings/headline.js';
import { branchesOf } from './branches.js';
import { Details } from './details/details.js';
import { GraphCard } from './graph-card.js';
import { highlightOf } from './highlight.js';
import { LoadCard } from './load-card.js';
import { Tree } from './tree.js';

export function NetworkView(): ReactNode {
  const hub = useHub();
  const selection = useSelection();
  const { kind, id = '' } = selection ?? {};
  const plugins = useResource(api`plugins`, 10, askAll<PluginAnswer>).answer ?? [];
  const explanation = useResource<ExplanationAnswer>(
    kind === 'subscription' ? api`subscriptions/${id}/explanation` : undefined,
  ).answer;
  const needsFlows = kind === 'peer' || kind === 'link' || kind === 'stream';
  const flows = useResource(needsFlows ? api`network/flows` : undefined, 4, askAll<FlowAnswer>).answer;
  const highlight = highlightOf(selection, hub.overview, explanation, flows);
  return (
    <div className="network-view">
      <Headline />
      <Tree branches={branchesOf(hub, plugins)} related={highlight?.subscriptions} />
      <GraphCard highlight={highlight} />
      <Details {...{ explanation, plugins }} flows={flows ?? []} />
      <LoadCard />
    </div>
  );
}
