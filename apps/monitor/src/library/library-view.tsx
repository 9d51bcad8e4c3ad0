import type { ReactNode } from 'react';
import { hrefOf, useRoute } from '../route.js';
import { Catalogs, Regions } from './datasets.js';
import { Plugins } from './plugins.js';
import { Sources } from './sources.js';

const SHELVES = [
  { step: 'plugins', title: 'Plugins', Shelf: Plugins },
  { step: 'catalogs', title: 'Catalogues', Shelf: Catalogs },
  { step: 'regions', title: 'Regions', Shelf: Regions },
  { step: 'sources', title: 'Sources', Shelf: Sources },
];

export function LibraryView(): ReactNode {
  const [, step] = useRoute();
  const shelf = SHELVES.find((own) => own.step === step) ?? SHELVES[0];
  return (
    <div className="page">
      <nav className="tabs" aria-label="Library">
        {SHELVES.map((own) => (
          <a key={own.step} href={hrefOf('library', own.step)} aria-current={own === shelf ? 'page' : undefined}>
            {own.title}
          </a>
        ))}
      </nav>
      <shelf.Shelf />
    </div>
  );
}
