import type { ReactNode } from 'react';
import { useHub } from '../hub/hub.js';
import { useChoice } from '../ui/choice.js';
import { formatShare } from '../ui/format.js';
import { Card, Empty } from '../ui/parts.js';
import { useSize } from '../ui/use-size.js';
import { Graph } from './graph.js';
import type { Highlight } from './highlight.js';
import { LEVELS } from './loads.js';

const LAYOUT_TITLES = { springs: 'Springs', layers: 'From the sources', circle: 'Circle', grid: 'Grid' };
const BASIS_TITLES = { metered: 'As metered', conventional: 'Conventional (estimate)' };
/** Layers show best how a stream spreads, but only in a small network. They are the default up to this many peers. */
const LAYERED_PEERS_MAX = 10;
const LEVEL_TITLES = {
  low: `load under ${formatShare(LEVELS.medium)}`,
  medium: `under ${formatShare(LEVELS.high)}`,
  high: 'nearly full, or over',
  unlimited: 'no limit',
};

function Legend(): ReactNode {
  return (
    <ul className="legend">
      {Object.entries(LEVEL_TITLES).map(([level, words]) => (
        <li key={level}>
          <svg width="22" height="8" className={`link ${level}`} aria-hidden>
            <path className="line" d="M0 4h22" strokeWidth="4" />
          </svg>
          {words}
        </li>
      ))}
      <li>
        <span className="sample stream">✦ stream</span>
      </li>
      <li>
        <span className="sample subscription"># subscription</span>
      </li>
    </ul>
  );
}

export function GraphCard({ highlight }: { readonly highlight?: Highlight }): ReactNode {
  const { peers, links } = useHub().overview;
  const isLayered = links.length > 0 && peers.length <= LAYERED_PEERS_MAX;
  const [layout, layoutChoice] = useChoice('Layout', LAYOUT_TITLES, isLayered ? 'layers' : 'springs');
  const [basis, basisChoice] = useChoice('Load', BASIS_TITLES, 'metered');
  const [ref, size] = useSize();
  const tools = (
    <>
      {basisChoice}
      {layoutChoice}
    </>
  );
  return (
    <Card title="Peers and links" className="graph-card" tools={tools}>
      <div className="canvas" ref={ref}>
        {peers.length === 0 ? (
          <Empty title="No peer is up">
            Start one with <code>starglobe peer --id 0</code>.
          </Empty>
        ) : (
          size && <Graph {...{ size, layout, basis, highlight }} />
        )}
      </div>
      {links.length > 0 ? (
        <Legend />
      ) : (
        <p className="muted">
          No links are declared, so each query runs where its stream enters. <code>starglobe network link A B</code>{' '}
          declares one.
        </p>
      )}
    </Card>
  );
}
