import type { ReactNode } from 'react';
import { useHub } from '../../hub/hub.js';
import { hrefOf } from '../../navigation/route.js';
import { hrefTo } from '../../navigation/selection.js';
import { labelOf } from '../../ui/format.js';
import { Code } from '../../ui/parts.js';

export function Introduction(): ReactNode {
  const { streams, subscriptions, links } = useHub().overview;
  const example = subscriptions.find(({ reused }) => reused) ?? subscriptions.at(0);
  return (
    <>
      <p>
        Observatories publish <span className="sample stream">✦ streams</span> of photons, rows or alerts. Researchers
        register <span className="sample subscription"># subscriptions</span>, which are queries, and get their results
        live.
      </p>
      <p>
        The circles are <strong>peers</strong>, which filter the streams and pass them on. A new query is answered from
        what already flows, so it adds little traffic and little work.
      </p>
      {streams.length === 0 ? (
        <>
          <h3>Publish a first stream</h3>
          <Code text={`starglobe publish photons examples/photons.xml --url ${location.origin}`} />
        </>
      ) : (
        <>
          <h3>Try this</h3>
          <ol className="steps">
            {example && (
              <li>
                Pick <a href={hrefTo('subscription', example.id)}>{labelOf(example)}</a> to light its path and what it
                shares.
              </li>
            )}
            {example && links.length > 0 && (
              <li>
                Set <strong>Load</strong> to “Conventional” to see the links if each subscriber took a whole copy.
              </li>
            )}
            {example && (
              <li>
                See <a href={hrefOf('results', subscriptions[0].id)}>results arrive</a>.
              </li>
            )}
            <li>
              <a href={hrefOf('query')}>Write a query</a> of your own.
            </li>
          </ol>
        </>
      )}
    </>
  );
}
