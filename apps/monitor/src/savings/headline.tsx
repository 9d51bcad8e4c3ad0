import type { ReactNode } from 'react';
import type { OverviewAnswer } from '../api/types.js';
import { sumOf } from '../hub/history.js';
import { useHub } from '../hub/hub.js';
import { counted, formatByteRate, formatCores, formatCount, formatShare } from '../ui/format.js';
import { Figure } from '../ui/parts.js';

export const MEASURES = {
  bytes: { name: 'Traffic', format: formatByteRate },
  cores: { name: 'CPU', format: formatCores },
};
export type Measure = keyof typeof MEASURES;

/** Without links, both strategies do the same, and the hub keeps no statistics to estimate from. */
export function canCompare({ savings }: OverviewAnswer): boolean {
  return savings.conventional.bytes > 0;
}

function Saving({ measure }: { readonly measure: Measure }): ReactNode {
  const { overview } = useHub();
  const { name, format } = MEASURES[measure];
  const planned = overview.savings.planned[measure];
  const conventional = overview.savings.conventional[measure];
  if (!canCompare(overview)) return <Figure name={`${name} saved`} value="–" note="nothing flows over links" />;
  const saved = 1 - planned / conventional;
  return (
    <Figure
      name={`${name} ${saved < -0.005 ? 'added' : 'saved'} (estimate)`}
      // The saving is never shown as 100%, since some cost always remains.
      value={formatShare(Math.abs(Math.min(0.99, saved)))}
      note={`${format(planned)} vs ${format(conventional)}`}
    />
  );
}

export function Headline(): ReactNode {
  const { overview, history, soleOwner } = useHub();
  const { counts, streams } = overview;
  const rate = sumOf(history[history.length - 1].items);
  return (
    <div className="headline">
      <div className="figures">
        <Figure name="Items/s" value={formatCount(Math.round(rate))} note={`in ${counted(streams.length, 'stream')}`} />
        <Figure name="Installed" value={formatCount(counts.installed)} note="subscriptions" />
        <Figure name="Reused" value={formatCount(counts.reused)} note="share a flow" />
        <Figure name="Rejected" value={formatCount(counts.rejected)} note="queries" />
        <Saving measure="bytes" />
        <Saving measure="cores" />
      </div>
      {soleOwner !== undefined && (
        <p className="notice" role="note">
          This view covers only the subscriptions of <strong>{soleOwner}</strong>. The peers' load includes other
          owners' too, and traffic is metered only on streams that no other owner subscribes to.
        </p>
      )}
    </div>
  );
}
