import type { ReactNode } from 'react';
import { hrefOf, useRoute } from '../navigation/route.js';
import { Catalogs, Regions } from './datasets.js';
import { Plugins } from './plugins.js';
import { Sources } from './sources.js';

const TABS = [
  { step: 'plugins', title: 'Plugins', Content: Plugins },
  { step: 'catalogs', title: 'Catalogues', Content: Catalogs },
  { step: 'regions', title: 'Regions', Content: Regions },
  { step: 'sources', title: 'Sources', Content: Sources },
];

export function LibraryView(): ReactNode {
  const [, step] = useRoute();
  const current = TABS.find((tab) => tab.step === step) ?? TABS[0];
  return (
    <div className="page">
      <nav className="tabs" aria-label="Library">
        {TABS.map((tab) => (
          <a key={tab.step} href={hrefOf('library', tab.step)} aria-current={tab === current ? 'page' : undefined}>
            {tab.title}
          </a>
        ))}
      </nav>
      <current.Content />
    </div>
  );
}
